import type { Pod } from "../../../../agent/pod.ts";
import { taskNumbersOf, tasksByPod } from "../../../../agent/steps/layout.ts";
import type { PlacedJob } from "../../../../agent/steps/standing.ts";
import type { TaskNumbers, Variables } from "../../../../protocol/link.ts";

/** The variables with which PyTorch's processes form one group. */

export interface TorchSettings {
  /** Whether the GPUs come from resource claims, so that the lead counts its own to find the number of tasks. */
  countsGpus: boolean;
  /** The port of PyTorch's store in the lead, unless the user sets `MASTER_PORT`. */
  masterPort: number;
  /** Whether the command has `launcher: true`, and so forms the group by itself. */
  isLauncher: boolean;
}

/** `localTasks` is set where the command is not known to run a torchrun. */
export function taskVariables({ task, tasks, localTask }: TaskNumbers, localTasks?: number): Variables {
  const [RANK = "", WORLD_SIZE = "", LOCAL_RANK = ""] = [task, tasks, localTask].map(String);
  // A torchrun that Muster could not see in the command makes one group all the same, with one process for each task.
  const forHiddenLauncher = {
    MUSTER_LOCAL_TASKS: String(localTasks),
    PET_NNODES: WORLD_SIZE,
    PET_NPROC_PER_NODE: "1",
    PET_NODE_RANK: RANK,
  };
  return { RANK, WORLD_SIZE, LOCAL_RANK, ...(!!localTasks && forHiddenLauncher) };
}

/** For each task of a standing cluster's job. Jobs that share a pod must not share a port, so each counts on from the usual one. */
export function groupVariables({ settings }: Pod, { id, layout, firstAddress }: PlacedJob): Variables[] {
  const port = String((settings.ofRuntime as TorchSettings).masterPort + (id % 256));
  const counts = tasksByPod(layout).map(({ length }) => length);
  return taskNumbersOf(layout).map(({ task, pod, localTask }) => ({
    ...{ MASTER_ADDR: firstAddress, MASTER_PORT: port, PET_MASTER_ADDR: firstAddress, PET_MASTER_PORT: port },
    ...{ LOCAL_WORLD_SIZE: String(counts[pod]), GROUP_RANK: String(pod) },
    ...taskVariables({ task, tasks: layout.podOfTask.length, localTask }, counts[pod]),
  }));
}
