import { inMpi, type TaskState } from "./survey.ts";

/** How the CLI, the log and a stall's message speak of tasks. */

/** Ascending numbers as ranges, such as `0-2` and `5`. */
export function rangesOf(numbers: number[]): string[] {
  const ranges: [number, number][] = [];
  for (const number of numbers) {
    const last = ranges.at(-1);
    if (last && number <= last[1] + 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`));
}

/** The first few of some words, and a mark if there are more. */
export function listSome(words: string[], most: number, separator = ", "): string {
  return [...words.slice(0, most), ...(words.length > most ? ["..."] : [])].join(separator);
}

export function numbersOf(tasks: TaskState[], mostRanges = 8): string {
  return listSome(rangesOf(tasks.flatMap(({ task }) => task ?? [])), mostRanges, ",");
}

/** Names some tasks of one job, as in `task 3 in pod c-1` or `15 tasks (0-2,4-15) of job 2 in 4 pods`. */
export function nameTasks(tasks: TaskState[]): string {
  const [{ task, job, pod }] = tasks as [TaskState];
  const pods = new Set(tasks.map((each) => each.pod)).size;
  const numbered = tasks.length > 1 ? `${tasks.length} tasks (${numbersOf(tasks)})` : `task ${task}`;
  const who = task === undefined ? "the script" : `${numbered}${job === undefined ? "" : ` of job ${job}`}`;
  return `${who} in ${pods > 1 ? `${pods} pods` : `pod ${pod}`}`;
}

/** What a task is doing, as in `sleeping in read on a pipe`. It can follow "is" and "are". */
export function describeState({ state, waitsIn, waitsOn, runsIn, exitCode }: TaskState): string {
  if (state === "ended") return exitCode === undefined ? "ended" : `ended with ${exitCode}`;
  if (runsIn) return runsIn === inMpi ? "spinning in MPI" : `computing in ${runsIn}`;
  const call = [waitsIn, waitsOn].filter(Boolean).join(" on ");
  if (state === "disk wait") return call ? `in disk wait (${call})` : "in disk wait";
  return call ? `${state} in ${call}` : state;
}

/** Tasks that do the same may each have a file of their own, and be in any of the libraries that they compute with. */
export function activityKeyOf({ state, waitsIn, waitsOn, runsIn }: TaskState): string {
  return [state, waitsIn, waitsOn?.startsWith("/") ? "file" : waitsOn, runsIn === inMpi].join();
}
