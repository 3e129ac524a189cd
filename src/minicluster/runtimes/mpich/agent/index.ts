import type { Work } from "../../../../agent/hooks/steps.ts";
import type { AgentRuntime } from "../../../../agent/main.ts";
import { type Pod, PodFailure } from "../../../../agent/pod.ts";
import { sharingCommands } from "../../../../agent/sharing/sharer.ts";
import { attachSteps } from "../../../../agent/steps/attach.ts";
import { exists, lastNameOf, parentOf } from "../../../../agent/system/files.ts";
import { findProgram, runCommand } from "../../../../agent/system/processes.ts";
import type { Variables } from "../../../../protocol/link.ts";
import { LauncherSteps } from "../../launching/launcher-steps.ts";
import { hydraKind, hydraVariables } from "../../launching/launcher-variables.ts";
import { findLinkedMpi, wrongMpi } from "../../launching/linked-mpi.ts";
import { loneOpenMpi } from "../../launching/lone-mpi.ts";
import {
  launcherProcesses,
  MpiLauncher,
  mustFormOneWorld,
  needsIpv6,
  secondLauncher,
} from "../../launching/mpi-launcher.ts";
import { requireCommand, Shares } from "../../launching/shares.ts";
import { LeadRelay, relayProxy } from "./ipv6-relay.ts";

/** Hydra takes its own port from any of these too. */
const portRanges = /^(MPIEXEC|MPICH|MPIR_CVAR|MPIR_PARAM)_(CH3_)?PORT_?RANGE$/;

/** Hydra, the launcher of MPICH and of Intel MPI. */
class Hydra extends MpiLauncher {
  protected readonly kind = hydraKind;
  protected readonly folderOptions = /^--?g?wdir(=|$)/;
  protected readonly otherMpi = loneOpenMpi;
  readonly #relay = needsIpv6(this.pod) ? new LeadRelay(this.pod) : undefined;

  override prepareDaemon(words: string[], environment: Variables): { line: string; variables: Variables } {
    const daemon = super.prepareDaemon(words, environment);
    const relayed = this.#relay?.admit(words);
    if (!relayed) return daemon;
    return {
      line: `${relayed.prefix} ${daemon.line}`,
      variables: { ...daemon.variables, ...relayed.variables },
    };
  }

  protected configure(): Variables {
    const tasksPerPod = this.pod.settings.mode === "submit" ? undefined : this.shares.countOf(0);
    return hydraVariables(this.pod, { hostfile: this.hostfile, mayBind: this.mayBind }, tasksPerPod);
  }

  /** Intel's Hydra reads the number of tasks for each host only from a machine file. A range of ports is for the tasks alone. */
  protected launch(args: string[]): ReturnType<MpiLauncher["launch"]> {
    const variables = Object.entries(this.pod.state.environment);
    return {
      args: [
        "mpiexec",
        "-machinefile",
        this.hostfile,
        "-n",
        String(this.shares.total),
        ...(this.pod.settings.logging.debug ? ["-verbose"] : []),
        ...args,
      ],
      variables: { I_MPI_HYDRA_HOST_FILE: "" },
      environment: Object.fromEntries(variables.filter(([name]) => !portRanges.test(name))),
      forTasks: Object.fromEntries(variables.filter(([name]) => portRanges.test(name))),
    };
  }
}

/** Every Hydra has its proxy beside it. Asking `mpiexec` itself takes longer. */
async function checkHydra({ state }: Pod): Promise<void> {
  const path = findProgram("mpiexec", state);
  if (!path)
    throw new PodFailure("StartFailed", "the image has no mpiexec on its PATH; runtime: mpich needs MPICH");
  if (exists(`${parentOf(path)}/hydra_pmi_proxy`) && !exists(`${parentOf(path)}/ompi_info`)) return;
  const { stdout, stderr } = await runCommand([path, "--version"], state, 30);
  if (/HYDRA|Intel/.test(stdout + stderr)) return;
  const [said] = (stdout + stderr).split("\n");
  throw new PodFailure(
    "StartFailed",
    `the image's mpiexec is not MPICH's Hydra: ${path} said "${said}"; for Open MPI, set runtime: openmpi`,
  );
}

async function checkWork(pod: Pod, { args }: Work): Promise<void> {
  if (pod.settings.mode !== "submit") return;
  if (new Shares(pod).total > 1) {
    if (/^(mpirun|mpiexec)/.test(lastNameOf(args[0]!))) throw secondLauncher();
    const mpi = await findLinkedMpi(args, pod);
    if (mpi && mpi.kind !== "MPICH") throw wrongMpi(mpi, "set runtime: openmpi");
  }
  await checkHydra(pod);
}

export const mpich: AgentRuntime = {
  commands: { "relay-proxy": relayProxy, ...sharingCommands },
  forPod(pod) {
    let steps: LauncherSteps | undefined;
    return {
      taskVariables: hydraKind.taskVariables,
      spared: pod.settings.mode === "launcher" ? launcherProcesses : undefined,
      attach(role) {
        steps = LauncherSteps.attach(role);
        if (pod.isStanding) attachSteps(role, { hasPmi: true });
        if (mustFormOneWorld(pod))
          loneOpenMpi.watch(
            role.runner,
            "a task called Open MPI's MPI_Init, so each task ran alone; set runtime: openmpi",
          );
      },
      async lead(work, { coordinator }) {
        requireCommand(work, pod);
        await checkWork(pod, work);
        await coordinator.run(new Hydra(pod, work, steps));
      },
    };
  },
};
