import { type Frame, groupsOf, jobsOf, type Survey, type TaskState } from "./survey.ts";
import { activityKeyOf, describeState, listSome, nameTasks } from "./words.ts";

/** Groups the tasks that are in the same place, for `muster stacks` and for the log. */

const mpiFunction = /^P?MPIX?_[A-Z][a-z]/;

/** Leaves out what the outermost function of MPI has called, in which tasks that wait for the same thing are all elsewhere. */
export function cutAtMpi(frames: Frame[]): Frame[] {
  const at = frames.findLastIndex(({ name }) => mpiFunction.test(name));
  return at < 0
    ? frames
    : [{ ...frames[at], name: frames[at]!.name.replace(/^P/, "") }, ...frames.slice(at + 1)];
}

export function mpiCallOf({ stack }: TaskState): string | undefined {
  return mpiFunction.test(stack?.[0]?.name ?? "") ? stack![0]!.name : undefined;
}

/** The smallest group comes first, since the task that holds up the others is most often alone. Scripts come last. */
export function groupByStack(tasks: TaskState[]): TaskState[][] {
  const keyOf = (task: TaskState): string =>
    [activityKeyOf(task), task.exitCode, task.program, task.stack?.map(({ name }) => name)].join();
  const isScript = ([first]: TaskState[]): number => Number(first!.task === undefined);
  return jobsOf(tasks)
    .flatMap((job) => groupsOf(job, keyOf))
    .sort((a, b) => isScript(a) - isScript(b) || a.length - b.length);
}

/** A detail is shown only if every task of the group has it. */
function describeGroup(group: TaskState[], mostFrames: number): string[] {
  const [first] = group as [TaskState];
  const shared = <T>(read: (task: TaskState) => T, otherwise?: T): T | undefined =>
    group.every((task) => read(task) === read(first)) ? read(first) : otherwise;
  const state = describeState({
    ...first,
    waitsOn: shared(({ waitsOn }) => waitsOn, "a file"),
    runsIn: shared(({ runsIn }) => runsIn),
  });
  const process = [first.program, group.length === 1 && first.pid && `process ${first.pid}`].filter(Boolean);
  const frames = (first.stack ?? []).map(({ name }, at) => {
    const where = shared(({ stack }) => stack![at]!.where);
    return where ? `${name} (${where})` : name;
  });
  const shown = frames.length > mostFrames ? [...frames.slice(0, mostFrames), "..."] : frames;
  return [
    `${nameTasks(group)}: ${state}${process.length > 0 ? ` (${process.join(", ")})` : ""}`,
    ...shown.map((frame) => `    ${frame}`),
  ];
}

export function describeSilence({ silentPods }: Survey): string | undefined {
  const who =
    silentPods.length > 1 ? `${silentPods.length} pods (${listSome(silentPods, 5)})` : `pod ${silentPods[0]}`;
  return silentPods.length > 0 ? `${who} did not answer` : undefined;
}

/** The lines of each group. If there are too many groups, those that are left out are the ones before the largest. */
export function describeStacks(tasks: TaskState[], mostGroups = Infinity, mostFrames = Infinity): string[][] {
  const groups = groupByStack(tasks);
  const describe = (group: TaskState[]): string[] => describeGroup(group, mostFrames);
  if (groups.length <= mostGroups) return groups.map(describe);
  const rest = groups.slice(mostGroups - 1).sort((a, b) => a.length - b.length);
  const largest = rest.pop()!;
  return [
    ...[...groups.slice(0, mostGroups - 1), largest].map(describe),
    [`and ${rest.flat().length} more elsewhere`],
  ];
}
