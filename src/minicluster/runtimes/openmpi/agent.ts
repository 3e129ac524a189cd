import type { Finding } from "../../../agent/decide/judge.ts";
import type { Work } from "../../../agent/hooks/steps.ts";
import type { AgentRuntime } from "../../../agent/main.ts";
import { type Pod, PodFailure } from "../../../agent/pod.ts";
import { sharingCommands } from "../../../agent/sharing/sharer.ts";
import { attachSteps } from "../../../agent/steps/attach.ts";
import { findProgram, runCommand } from "../../../agent/system/processes.ts";
import type { Variables } from "../../../protocol/link.ts";
import { LauncherSteps } from "../launching/launcher-steps.ts";
import { openMpiKind, openMpiVariables } from "../launching/launcher-variables.ts";
import { findLinkedMpi, programsOf, wrongMpi } from "../launching/linked-mpi.ts";
import { loneMpich } from "../launching/lone-mpi.ts";
import {
  launcherProcesses,
  MpiLauncher,
  mustFormOneWorld,
  secondLauncher,
} from "../launching/mpi-launcher.ts";
import { runsAny } from "../launching/programs.ts";
import { requireCommand, Shares } from "../launching/shares.ts";

/** Open MPI 4.1 and 5. */
class Mpirun extends MpiLauncher {
  protected readonly kind = openMpiKind;
  protected readonly folderOptions = /^--?(wdir|wd|set-cwd-to-session-dir)(=|$)/;
  protected readonly otherMpi = loneMpich;
  #abortedTask: number | undefined;

  protected configure(): Variables {
    return openMpiVariables(this.pod, { hostfile: this.hostfile, mayBind: this.mayBind }, this.shares.total);
  }

  /** With no -n, mpirun starts a task for each slot. */
  protected launch(args: string[]): { args: string[] } {
    return { args: ["mpirun", ...args] };
  }

  /** What a script's own mpirun says is in the script's output. */
  override readTaskError(text: string, task: number | undefined): Finding | undefined {
    const mayBeAbort = task === undefined && (this.#abortedTask !== undefined || text.includes("MPI_ABORT"));
    const findings = mayBeAbort ? text.split("\n").map((line) => this.readLauncherLine(line)) : [];
    return findings.find(Boolean) ?? super.readTaskError(text, task);
  }

  /** It is mpirun, and not the task, that says which task has called MPI_Abort. The error code is on a later line. */
  readLauncherLine(line: string): Finding | undefined {
    const aborted = /^MPI_ABORT was invoked on rank (\d+) in communicator MPI_COMM_WORLD/.exec(line)?.[1];
    if (aborted) this.#abortedTask = Number(aborted);
    const [task, code] = [this.#abortedTask, /[Ee]rrorcode:? (-?\d+)/.exec(line)?.[1]];
    if (code) this.#abortedTask = undefined;
    return task !== undefined && code
      ? { type: "abort", task, code: Number(code), isCertain: true }
      : undefined;
  }
}

/** Every mpirun of Open MPI's has `ompi_info` beside it. Asking mpirun itself takes longer. */
async function checkMpirun({ state }: Pod): Promise<void> {
  const path = findProgram("mpirun", state);
  if (!path)
    throw new PodFailure(
      "StartFailed",
      "the image has no mpirun on its PATH; runtime: openmpi needs Open MPI",
    );
  if (findProgram("ompi_info", state)) return;
  const { stdout, stderr } = await runCommand([path, "--version"], state, 30);
  if (/Open MPI|OpenRTE/.test(stdout + stderr)) return;
  const [said] = (stdout + stderr).split("\n");
  throw new PodFailure(
    "StartFailed",
    `${path} is not Open MPI's: it said "${said}"; for MPICH or Intel MPI, set runtime: mpich`,
  );
}

/** Whether the work is a script that runs mpirun by its whole path, or that may put one on the PATH first. */
function bringsOwnMpirun(pod: Pod, { args }: Work): boolean {
  if (pod.settings.mode !== "launcher") return false;
  const signs = /\/(mpirun|mpiexec)$|^(PATH=|module$|source$|activate$)/;
  return !findProgram("mpirun", pod.state) || programsOf(args, pod).words.some((word) => signs.test(word));
}

async function checkWork(pod: Pod, { args }: Work): Promise<void> {
  if (pod.settings.mode !== "submit" || new Shares(pod).total === 1) return;
  if (runsAny(programsOf(args, pod), "mpirun|mpiexec")) throw secondLauncher();
  const mpi = await findLinkedMpi(args, pod);
  if (mpi?.kind === "MPICH" && !mpi.libraries.includes("libpmix.")) throw wrongMpi(mpi, "set runtime: mpich");
}

export const openmpi: AgentRuntime = {
  commands: sharingCommands,
  forPod(pod) {
    let steps: LauncherSteps | undefined;
    return {
      taskVariables: openMpiKind.taskVariables,
      spared: pod.settings.mode === "launcher" ? launcherProcesses : undefined,
      attach(role) {
        steps = LauncherSteps.attach(role);
        if (pod.isStanding) attachSteps(role, { hasPmi: true });
        if (mustFormOneWorld(pod))
          loneMpich.watch(
            role.runner,
            "a task called MPICH's MPI_Init, so each task ran alone; set runtime: mpich",
          );
      },
      async lead(work, { coordinator }) {
        requireCommand(work, pod);
        if (!bringsOwnMpirun(pod, work)) await checkMpirun(pod);
        await checkWork(pod, work);
        await coordinator.run(new Mpirun(pod, work, steps));
      },
    };
  },
};
