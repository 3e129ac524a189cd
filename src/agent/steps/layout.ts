import type { StepLayout } from "../../protocol/job-steps.ts";
import type { Variables } from "../../protocol/link.ts";

/** What follows from a step's layout for each of its tasks. */

/** For each task: its number, the position of its pod in the layout, and its number within that pod. */
export function taskNumbersOf({
  pods,
  podOfTask,
}: StepLayout): { task: number; pod: number; localTask: number }[] {
  const counts = pods.map(() => 0);
  return podOfTask.map((pod, task) => ({ task, pod, localTask: counts[pod]!++ }));
}

/** The tasks of each pod. */
export function tasksByPod({ pods, podOfTask }: StepLayout): number[][] {
  const lists = pods.map((): number[] => []);
  for (const [task, pod] of podOfTask.entries()) lists[pod]!.push(task);
  return lists;
}

/**
 * Shows a task only the GPUs that its step holds in its pod, or with `gpusPerTask` only its own of those. A step that
 * has asked for none sees all that the pod has.
 */
export function gpuVariables(gpus: number[], localTask: number, gpusPerTask?: number): Variables {
  const own = gpusPerTask ? gpus.slice(localTask * gpusPerTask, (localTask + 1) * gpusPerTask) : gpus;
  return own.length > 0 ? { CUDA_VISIBLE_DEVICES: own.join() } : {};
}
