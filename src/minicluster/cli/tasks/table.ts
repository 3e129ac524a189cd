import { findDifferences, medianOf } from "../../../protocol/tasks/differences.ts";
import { describeSilence } from "../../../protocol/tasks/stacks.ts";
import { groupsOf, isAlive, jobsOf, type Survey, type TaskState } from "../../../protocol/tasks/survey.ts";
import { describeState, numbersOf } from "../../../protocol/tasks/words.ts";
import { withAimedHints } from "../../../terminal/hints.ts";
import { byteSize, counted } from "../../../terminal/meter.ts";
import { duration, paint, printable, table } from "../../../terminal/terminal.ts";

/** What `muster top` shows. */

export interface Room {
  /** The most lines, and the most characters in each. */
  lines: number;
  columns: number;
}

const leastLastLine = 15;

type Row = Record<
  "JOB" | "TASK" | "POD" | "RANK" | "PROGRAM" | "STATE" | "CPU" | "MEMORY" | "LINES" | "SILENT" | "LAST LINE",
  string
>;

/** A narrow terminal loses these columns, in this order. The pod's rank then stands for its name. */
const spareColumns: (keyof Row)[] = ["PROGRAM", "POD", "LINES"];

function figuresOf(tasks: TaskState[]): Pick<Row, "CPU" | "MEMORY" | "LINES" | "SILENT"> {
  const median = (
    field: "cpu" | "memoryBytes" | "lines" | "silentSeconds",
    format: (value: number) => string,
  ): string => {
    const value = medianOf(tasks.map((task) => task[field]));
    return Number.isNaN(value) ? "-" : format(value);
  };
  return {
    CPU: median("cpu", (cores) => `${Math.round(100 * cores)}%`),
    MEMORY: median("memoryBytes", byteSize),
    LINES: median("lines", String),
    SILENT: median("silentSeconds", (seconds) => duration(1000 * seconds)),
  };
}

/** A long path would push the other columns off the screen, and its end says the most. */
function stateOf(task: TaskState): string {
  return describeState({ ...task, waitsOn: task.waitsOn?.replace(/^.{4,}(.{20})$/, "...$1") });
}

/** The row of one task, or of several tasks of one job with their median figures. */
function rowOf(tasks: TaskState[]): Row {
  const [first] = tasks as [TaskState];
  const commonest = (read: (task: TaskState) => string): string => {
    const [most, other] = groupsOf(tasks, read).sort((a, b) => b.length - a.length);
    return `${read(most![0]!)}${other ? ` (${most!.length} of ${tasks.length})` : ""}`;
  };
  const pods = new Set(tasks.map(({ pod }) => pod)).size;
  return {
    JOB: first.job ?? "",
    TASK: first.task === undefined ? "script" : numbersOf(tasks, 2),
    POD: pods > 1 ? `${pods} pods` : first.pod,
    RANK: pods > 1 ? "-" : `${first.rank}`,
    PROGRAM: commonest(({ program = "" }) => program),
    STATE: commonest(stateOf),
    ...figuresOf(tasks),
    "LAST LINE": tasks.length > 1 ? "(medians)" : (first.lastLine ?? ""),
  };
}

/** Cuts a line to a width. A character of East Asia, or a picture, takes two columns. */
function cut(line: string, columns: number): string {
  let width = 0;
  const isWide = (character: string): boolean =>
    /[\u1100-\u115f\u2e80-\uffe6\p{Emoji_Presentation}]/u.test(character);
  return [...line].filter((character) => (width += isWide(character) ? 2 : 1) <= columns).join("");
}

function linesOf(rows: Row[], columns: number): string[] {
  const filled = (Object.keys(rows[0]!) as (keyof Row)[]).filter((name) =>
    rows.some((row) => !/^-?$/.test(row[name])),
  );
  const without = (dropped: (keyof Row)[]): string[] => {
    const names = filled.filter(
      (name) => !dropped.includes(name) && (name !== "RANK" || dropped.includes("POD")),
    );
    return table([names, ...rows.map((row) => names.map((name) => printable(row[name])))])
      .split("\n")
      .map(printable);
  };
  const dropped: (keyof Row)[] = [];
  const room = columns - (filled.includes("LAST LINE") ? leastLastLine : 0);
  for (const spare of spareColumns)
    if (without([...dropped, "LAST LINE"]).some((line) => line.length > room)) dropped.push(spare);
  // A column that would be cut within its heading is left out.
  const isCut = (name: keyof Row): boolean =>
    without(dropped)[0]!.indexOf(` ${name}`) + name.length >= columns;
  dropped.push(...filled.filter(isCut));
  return without(dropped).map((line) => cut(line, columns));
}

function headingOf(name: string, { tasks, activity }: Survey): string {
  const numbered = tasks.filter(({ task }) => task !== undefined);
  const counts = groupsOf(numbered, ({ state }) => state).map(
    (group) => `${group.length} ${group[0]!.state}`,
  );
  const pods = counted(new Set(numbered.map(({ pod }) => pod)).size, "pod");
  const what =
    numbered.length > 0
      ? `${counted(numbered.length, "task")} in ${pods}: ${counts.join(", ")}`
      : "no task is running";
  return [`${name}: ${what}`, activity].filter(Boolean).join("; ");
}

/** The groups of tasks that get a row each. If not all tasks fit, those that differ come first, and the rest are merged. */
function chooseRows(tasks: TaskState[], differing: TaskState[], most: number): TaskState[][] {
  if (tasks.length <= most) return tasks.map((task) => [task]);
  const forRest = Math.min(jobsOf(tasks).length, Math.ceil(most / 2));
  const alone = new Set(differing.slice(0, most - forRest));
  return [...Array.from(alone, (task) => [task]), ...jobsOf(tasks.filter((task) => !alone.has(task)))].slice(
    0,
    most,
  );
}

export function describeTasks(name: string, survey: Survey, { lines, columns }: Room): string[] {
  const { tasks } = survey;
  const differences = findDifferences(tasks);
  const reasons = groupsOf([...differences], ([{ job }, reason]) => `${job} ${reason}`).map((group) => {
    const [[{ job, task }, reason]] = group as [[TaskState, string]];
    const who = task === undefined ? "script" : `task ${numbersOf(group.map(([each]) => each))}`;
    return `* ${who}${job === undefined ? "" : ` of job ${job}`}: ${reason}`;
  });
  const isAlike = differences.size === 0 && tasks.filter(isAlive).length > 1;
  const remarks = [
    describeSilence(survey),
    isAlike && `No task stands out. \`muster stacks ${name}\` shows where each one is.`,
  ].flatMap((line) => line || []);
  // Two headings come first. A task that differs then needs a row and a reason, and the other tasks a row and a hint.
  const room = lines - 2 - remarks.length;
  const notes = reasons.slice(0, Math.max(1, Math.floor((room - 2) / 2)));
  const hasRoomForAll = tasks.length + notes.length <= room;
  const groups = chooseRows(
    tasks,
    [...differences.keys()],
    Math.max(2, room - notes.length - Number(!hasRoomForAll)),
  );
  const isMarked = (group: TaskState[] = []): boolean => group.length === 1 && differences.has(group[0]!);
  const rows = (groups.length > 0 ? linesOf(groups.map(rowOf), columns - 2) : []).map((line, at) =>
    isMarked(groups[at - 1]) ? paint("yellow", `* ${line}`) : paint(at === 0 ? "dim" : "reset", `  ${line}`),
  );
  const hidden = differences.size - groups.filter(isMarked).length;
  const hint = `${hidden > 0 ? `${hidden} more ${hidden > 1 ? "differ" : "differs"}; ` : ""}--all gives each task a row.`;
  const foot = [
    ...notes,
    ...remarks,
    ...(groups.length < tasks.length || notes.length < reasons.length ? [hint] : []),
  ];
  const plain = (line: string): string => cut(printable(withAimedHints(line)), columns);
  return [plain(headingOf(name, survey)), ...rows, ...foot.map(plain)].slice(0, lines);
}
