import type { Work } from "../../../agent/hooks/steps.ts";
import type { AgentRuntime } from "../../../agent/main.ts";
import { type Pod, PodFailure } from "../../../agent/pod.ts";
import { attachSteps, idleLauncher } from "../../../agent/steps/attach.ts";
import type { Variables } from "../../../protocol/link.ts";
import {
  callsMpiInit,
  findLinkedMpi,
  hasOwnLauncher,
  type LinkedMpi,
  programsOf,
} from "../launching/linked-mpi.ts";
import { loneMpich, loneOpenMpi } from "../launching/lone-mpi.ts";
import { runsAny } from "../launching/programs.ts";
import { requireCommand, Shares } from "../launching/shares.ts";

export interface PlainSettings {
  /** Whether `submit` chose this runtime because the user named none. */
  isDefault: boolean;
}

/** Independent copies of an MPI program may be just what the user wants, but only one who has asked for `plain`. */
function refusesMpi(pod: Pod): boolean {
  return (pod.settings.ofRuntime as PlainSettings).isDefault && new Shares(pod).total > 1;
}

function describeLoneTasks(evidence: string, kind: LinkedMpi["kind"]): string {
  const runtime = kind === "MPICH" ? "mpich" : "openmpi";
  return `${evidence}, and with no --runtime each task runs alone; give --runtime ${runtime} for one MPI job, or --runtime plain for independent copies`;
}

async function checkLinkedMpi(pod: Pod, { args }: Work): Promise<void> {
  if (refusesMpi(pod) && runsAny(programsOf(args, pod), "mpirun.*|mpiexec.*"))
    throw new PodFailure(
      "StartFailed",
      "with no --runtime each task would run an mpirun of its own; give --launcher and --runtime openmpi or mpich for one MPI job, or --runtime plain for independent copies",
    );
  const mpi = new Shares(pod).total > 1 && (await findLinkedMpi(args, pod));
  if (!mpi) return;
  const evidence = `${mpi.program} is linked to ${mpi.kind}`;
  if (!refusesMpi(pod)) pod.say(`${evidence}, but with runtime: plain each of its tasks runs alone`);
  else if (callsMpiInit(mpi, pod)) throw new PodFailure("StartFailed", describeLoneTasks(evidence, mpi.kind));
}

function detectorVariables(pod: Pod, { args }: Work): Variables {
  if (!refusesMpi(pod) || hasOwnLauncher(args, pod)) return {};
  return { ...loneMpich.variables(pod), ...loneOpenMpi.variables(pod) };
}

/** Each pod starts its own share of the tasks when the lead says so. */
export const plain: AgentRuntime = {
  forPod: (pod) => ({
    attach(role) {
      if (pod.isStanding) return void attachSteps(role, { hasPmi: false });
      const { runner } = role;
      if (!refusesMpi(pod)) return;
      const messageFor = (kind: LinkedMpi["kind"]): string =>
        describeLoneTasks(`a task in pod ${pod.introduction.pod} called ${kind}'s MPI_Init`, kind);
      loneMpich.watch(runner, messageFor("MPICH"));
      loneOpenMpi.watch(runner, messageFor("Open MPI"));
    },
    async lead(work, { coordinator }) {
      if (pod.isStanding) return coordinator.run(idleLauncher);
      requireCommand(work, pod);
      await checkLinkedMpi(pod, work);
      const shares = new Shares(pod);
      const detectors = detectorVariables(pod, work);
      await coordinator.run({
        plan: (members) => ({
          setupOf: (rank) => ({
            args: [],
            variables: {},
            defaults: { ...shares.threadsOf(rank), ...detectors },
          }),
          steps: members.map(({ rank }) => ({
            rank,
            step: {
              kind: "task",
              args: work.args,
              processes: shares.tasksOf(rank).map((numbers) => ({ numbers })),
            },
          })),
        }),
      });
    },
  }),
};
