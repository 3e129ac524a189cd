import { mpiCallOf } from "./stacks.ts";
import { groupsOf, inMpi, isAlive, jobsOf, type Survey, type TaskState } from "./survey.ts";
import { activityKeyOf, describeState, listSome, nameTasks } from "./words.ts";

/** Finds the tasks that differ from the rest of their job. `muster top` and a stall's message both go by this. */

/** Gives the reason why a task of this job differs, if it does. A reason follows the task's name and a colon. */
type Rule = (job: TaskState[]) => (task: TaskState) => string | false | undefined;

export function medianOf(values: (number | undefined)[]): number {
  const known = values.filter((value) => value !== undefined).sort((a, b) => a - b);
  return known[known.length >> 1] ?? Number.NaN;
}

/** Tells the tasks whose key at most a third share, provided that more than half share another. */
function minorityOf(tasks: TaskState[], keyOf: (task: TaskState) => unknown): Set<TaskState> {
  const groups = groupsOf(tasks, keyOf);
  const hasMajority = groups.some(({ length }) => 2 * length > tasks.length);
  return new Set(groups.filter(({ length }) => hasMajority && 3 * length <= tasks.length).flat());
}

/** Work seldom means a task to be stopped, so that is told even of one task in two. */
const byActivity: Rule = (job) => {
  const alive = job.filter(isAlive);
  // A task that was never caught in its wait or its code, or only between two children, may well do what the others do.
  const hasPlaces = alive.some(({ runsIn }) => runsIn);
  const known = alive.filter(({ state, waitsIn = "wait", runsIn }) =>
    state === "running" ? runsIn || !hasPlaces : state !== "sleeping" || waitsIn !== "wait",
  );
  const few = minorityOf(known, activityKeyOf);
  const fewByState = minorityOf(alive, ({ state }) => state);
  return (task) => (task.state === "stopped" || few.has(task) || fewByState.has(task)) && describeState(task);
};

/** Tasks that wait for one that computes may do so in several ways, of which none is that of most. */
const byComputing: Rule = (job) => {
  const isComputing = ({ runsIn = inMpi }: TaskState): boolean => runsIn !== inMpi;
  const few = minorityOf(job.filter(isAlive), isComputing);
  return (task) => few.has(task) && isComputing(task) && describeState(task);
};

const byMpiCall: Rule = (job) => {
  const few = minorityOf(job.filter(mpiCallOf), mpiCallOf);
  return (task) => few.has(task) && `waiting in ${mpiCallOf(task)}`;
};

const byEnding: Rule = (job) => {
  const few = minorityOf(job, ({ state }) => state === "ended");
  const hasMostEnded = 2 * job.filter(({ state }) => state === "ended").length >= job.length;
  return (task) => {
    if (task.state === "ended")
      return (few.has(task) || (!!task.exitCode && !hasMostEnded)) && describeState(task);
    return isAlive(task) && hasMostEnded && `still ${describeState(task)} after others have ended`;
  };
};

/** A task differs if its figure is `factor` times above or below the median, and also `gap` away from it. */
function byFigure(
  field: "cpu" | "memoryBytes" | "lines" | "silentSeconds",
  { factor, gap }: { factor: number; gap: number },
  reasons: { less?: string; more?: string },
): Rule {
  return (job) => {
    const alive = job.filter(isAlive);
    const values = alive.flatMap((task) => task[field] ?? []);
    // A figure that most tasks lack says nothing, as when only task 0 prints.
    if (2 * values.length <= alive.length) return () => undefined;
    // An even number of figures has two medians. Only a task that is far from both differs from most.
    const [low, high] = [-medianOf(values.map((value) => -value)), medianOf(values)];
    return (task) => {
      const value = isAlive(task) ? (task[field] ?? Number.NaN) : Number.NaN;
      if (value >= Math.max(high * factor, high + gap)) return reasons.more;
      return value <= Math.min(low / factor, low - gap) && reasons.less;
    };
  };
}

/** The first rule that gives a reason decides, so the most telling come first. */
const rules: Rule[] = [
  byEnding,
  byActivity,
  byComputing,
  byMpiCall,
  byFigure("lines", { factor: 4, gap: 8 }, { less: "printing far fewer lines than most" }),
  byFigure("silentSeconds", { factor: 5, gap: 10 }, { more: "silent far longer than most" }),
  byFigure(
    "cpu",
    { factor: 3, gap: 0.25 },
    { less: "using far less CPU than most", more: "using far more CPU than most" },
  ),
  byFigure(
    "memoryBytes",
    { factor: 2, gap: 2 ** 27 },
    { less: "using far less memory than most", more: "using far more memory than most" },
  ),
];

/** The tasks that differ, each with the reason. Those with the rarest reason come first. */
export function findDifferences(tasks: TaskState[]): Map<TaskState, string> {
  const found = jobsOf(tasks).flatMap((job) => {
    const checks = rules.map((rule) => rule(job));
    const reasons = job.flatMap((task) => {
      const reason = checks.map((check) => check(task)).find(Boolean);
      return reason ? [[task, reason] as const] : [];
    });
    return groupsOf(reasons, ([, reason]) => reason);
  });
  return new Map(found.sort((a, b) => a.length - b.length).flat());
}

/** One line on the tasks that differ, or else on what all of them are doing if that is the same. */
export function summarize({ tasks }: Survey): string | undefined {
  const differences = findDifferences(tasks);
  const sentence = (group: TaskState[], reason: string): string => {
    const [is, has] = group.length > 1 && group[0]!.task !== undefined ? ["are", "have"] : ["is", "has"];
    return `${nameTasks(group)} ${group[0]!.state === "ended" ? has : is} ${reason}`;
  };
  const groups = jobsOf([...differences.keys()]).flatMap((job) =>
    groupsOf(job, (task) => differences.get(task)),
  );
  if (groups.length > 0)
    return listSome(
      groups.map((group) => sentence(group, differences.get(group[0]!)!)),
      3,
      "; ",
    );
  const alive = tasks.filter(isAlive);
  const numbered = alive.filter(({ task }) => task !== undefined);
  const [all, other] = groupsOf(
    numbered.length > 0 ? numbered : alive,
    (task) => task.job + describeState(task),
  );
  return all && !other ? sentence(all, describeState(all[0]!)) : undefined;
}
