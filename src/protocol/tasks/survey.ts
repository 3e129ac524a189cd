/**
 * A survey is one look at every task. The CLI asks the lead, the lead asks each pod, and each pod reads /proc. Nothing is
 * sampled between surveys, so work that nobody looks at pays nothing.
 */

export interface Frame {
  /** The function, or the program or library if the function has no symbol. */
  name: string;
  /** The source file and line, or the library. */
  where?: string;
}

/** One task, with all the processes that it has started. */
export interface TaskState {
  /** A script has no number. */
  task?: number;
  /** The job step or the Flux job, if the task is part of one. */
  job?: string;
  pod: string;
  /** The pod's index. */
  rank: number;
  /** It is `unknown` if the pod has not answered. */
  state: "running" | "sleeping" | "disk wait" | "stopped" | "ended" | "unknown";
  /** The process that the state describes, such as the solver below a shell script. */
  program?: string;
  pid?: number;
  /** The system call or the kernel's function in which it waits, and the file, `a pipe` or `a socket` that it waits for. */
  waitsIn?: string;
  waitsOn?: string;
  /** The cores in use now, and the memory without the page cache. */
  cpu?: number;
  memoryBytes?: number;
  exitCode?: number;
  endedSecondsAgo?: number;
  /** These are unset if its output goes to a launcher, and not to its pod's agent. */
  lines?: number;
  silentSeconds?: number;
  lastLine?: string;
  /** Only a survey with stacks has these. `runsIn` is `MPI`, or the file whose code a running task is mostly in. */
  runsIn?: string;
  /** The innermost frame is the first. */
  stack?: Frame[];
}

export const inMpi = "MPI";

export interface PodSurvey {
  tasks: TaskState[];
  /** Why some of its tasks have no stack, if stacks were asked for. */
  whyNoStack?: string;
}

export interface Survey {
  tasks: TaskState[];
  /** The pods that have not answered in time. */
  silentPods: string[];
  whyNoStack?: string;
  /** What the lead is doing, if the work has not begun or is over. */
  activity?: string;
  /** Set if the tasks have since been stopped, and this is the survey that was taken just before. */
  isSaved?: boolean;
}

export interface SurveyOptions {
  /** If this is set the survey has stacks, and debuggers may take this many seconds in all. With 0 none is run. */
  stackSeconds?: number;
}

export type TaskPlace = Pick<TaskState, "pod" | "rank" | "job">;

/** The CLI may ask any number of these on one connection, each once the last has its whole reply. */
export type TaskQuestion =
  | ({ type: "survey" } & SurveyOptions)
  /** Asks in which pods the tasks of this number run, or else last ran. */
  | { type: "locate-task"; task: number };

export type TaskReply =
  /** The tasks come in parts, since those of a large cluster would not fit one frame. */
  | { type: "survey-part"; tasks: TaskState[] }
  | ({ type: "survey-end" } & Omit<Survey, "tasks">)
  | { type: "located"; places: TaskPlace[] };

export function isAlive({ state }: TaskState): boolean {
  return state !== "ended" && state !== "unknown";
}

/** The items that share a key, in the order of each group's first. */
export function groupsOf<T>(items: T[], keyOf: (item: T) => unknown): T[][] {
  const groups = new Map<unknown, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** The tasks of each job, and the scripts. Only tasks within one such group can be expected to be alike. */
export function jobsOf(tasks: TaskState[]): TaskState[][] {
  return groupsOf(tasks, ({ job = "", task }) => (task === undefined ? undefined : job));
}

/** Puts the pods' tasks in order. It leaves out the jobs that have ended, but for the last one if no other runs. */
export function currentTasks(tasks: TaskState[]): TaskState[] {
  const jobs = groupsOf(
    tasks.filter(({ job }) => job !== undefined),
    ({ job }) => job,
  );
  const ageOf = (job: TaskState[]): number =>
    job.reduce((least, { endedSecondsAgo = 0 }) => Math.min(least, endedSecondsAgo), Infinity);
  const running = jobs.filter((job) => job.some(isAlive));
  const shown = running.length > 0 ? running : jobs.sort((a, b) => ageOf(a) - ageOf(b)).slice(0, 1);
  const byJob = ({ job: a = "" }: TaskState, { job: b = "" }: TaskState): number =>
    a.length - b.length || Number(a > b) - Number(a < b);
  return [...tasks.filter(({ job }) => job === undefined), ...shown.flat()].sort(
    (a, b) => byJob(a, b) || (a.task ?? -1) - (b.task ?? -1) || a.rank - b.rank,
  );
}
