import { InputError } from "../../../../terminal/errors.ts";
import { printStderr } from "../../../../terminal/terminal.ts";
import type { JobFlags } from "./flags.ts";
import type { Draft } from "./manifest.ts";

/** A scaling study is a sweep whose jobs differ in their number of pods. `muster report` knows it by this variable. */
const podsVariable = "PODS";

/** The flags as they were given, in which `-N` is a list. */
export type GivenFlags<Flags extends JobFlags> = Omit<Flags, "pods"> & { pods?: number[] };

type SizeFlags = Pick<JobFlags, "pods" | "tasks" | "matrix" | "concurrency">;

function checkStudy({ into, interactive, matrix, env }: GivenFlags<JobFlags> & { into?: string }): void {
  if (into ?? interactive)
    throw new InputError(
      `a list for -N makes a job of each size, so it cannot be used with --${into ? "into" : "interactive"}`,
    );
  if (matrix?.some(({ name }) => name === podsVariable) || env?.[podsVariable] !== undefined)
    throw new InputError(`a list for -N sets the variable ${podsVariable}; give yours another name`);
}

/**
 * Settles the sizes. The job of a study is drafted at its largest size, so that what is fitted to a quota serves every
 * size. Its jobs take turns unless told otherwise, since neighbours would disturb their times.
 */
export function sizesOf(flags: GivenFlags<JobFlags>): SizeFlags {
  const { pods: counts, tasksPerPod, matrix, concurrency } = flags;
  const pods = counts && Math.max(...counts);
  if (tasksPerPod && flags.file && !pods) throw new InputError("with -f, --tasks-per-pod needs -N");
  const tasks = tasksPerPod ? tasksPerPod * (pods ?? 1) : flags.tasks;
  if (!counts || counts.length === 1) return { pods: pods ?? (tasksPerPod && 1), tasks };
  checkStudy(flags);
  const linked = tasksPerPod
    ? [{ field: "tasks", values: counts.map((count) => count * tasksPerPod) }]
    : undefined;
  const variable = { name: podsVariable, values: counts, field: "size", linked };
  return { pods, tasks, matrix: [...(matrix ?? []), variable], concurrency: concurrency ?? 1 };
}

/** Refuses a study whose fixed number of tasks would leave pods idle, since their times would say nothing of scaling. */
export function checkSpread(
  { pods: counts = [], tasksPerPod, tasks: given }: GivenFlags<JobFlags>,
  base?: Draft,
): void {
  const tasks = given ?? Number(base?.spec.tasks ?? 0);
  // In a manifest, both 0 and the default of 1 leave the number to the runtime.
  if (counts.length < 2 || tasksPerPod || (!given && tasks <= 1)) return;
  const tooMany = counts.filter((count) => count > tasks);
  if (tooMany.length > 0)
    throw new InputError(
      `${given ? "--tasks" : "the manifest's tasks:"} ${tasks} is the total at every size, and cannot be spread over ${tooMany.join(" or ")} pods; for tasks that grow with the pods, use --tasks-per-pod`,
    );
  const uneven = counts.filter((count) => tasks % count > 0);
  if (uneven.length > 0)
    printStderr(
      `muster: warning: ${tasks} tasks do not divide evenly among ${uneven.join(" or ")} pods, so the fullest pod sets the time`,
    );
}
