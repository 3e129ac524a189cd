import type { Work } from "../../../agent/hooks/steps.ts";
import type { AgentRuntime } from "../../../agent/main.ts";
import { type Pod, PodFailure } from "../../../agent/pod.ts";
import type { Launcher } from "../../../agent/runtime.ts";
import { sharingCommands } from "../../../agent/sharing/sharer.ts";
import { findProgram, runCommand } from "../../../agent/system/processes.ts";
import type { Variables } from "../../../protocol/link.ts";
import { LauncherSteps } from "../launching/launcher-steps.ts";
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

/** One parameter of the launcher, under the names that it has in Open MPI 4.1 and in 5. */
function parameter(value: string, nameIn4: string, nameIn5?: string): Variables {
  return { [`OMPI_MCA_${nameIn4}`]: value, ...(nameIn5 && { [`PRTE_MCA_${nameIn5}`]: value }) };
}

/** Open MPI 4.1 and 5. Its settings are variables, so that a user's own mpirun has them too, and an option overrides them. */
class Mpirun extends MpiLauncher {
  protected readonly listeners = ["orterun", "orted", "prterun", "prted", "prte"];
  protected readonly launchers = ["orterun", "prterun", "prte"];
  protected readonly folderOptions = /^--?(wdir|wd|set-cwd-to-session-dir)(=|$)/;
  protected readonly otherMpi = loneMpich;
  #abortedTask: number | undefined;

  protected hostfileLine(host: string, tasks: number): string {
    return `${host} slots=${tasks}`;
  }

  protected configure(): Variables {
    const { size, cores, interface: networkInterface } = this.pod.settings;
    const { environment } = this.pod.state;
    const unlessSet = (variables: Variables): Variables =>
      Object.keys(variables).some((name) => environment[name]) ? {} : variables;
    const { mayBind } = this;
    return {
      ...{ OMPI_ALLOW_RUN_AS_ROOT: "1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1" },
      // Without this, mpirun warns of a user who is not in /etc/passwd.
      SHELL: environment.SHELL || "/bin/sh",
      // An image that was made for SSH may name an agent of its own.
      ...parameter(this.ssh, "plm_rsh_agent", "plm_ssh_agent"),
      ...parameter(this.hostfile, "orte_default_hostfile", "prte_default_hostfile"),
      // Only the lead can reach the other pods, and a daemon that stays attached tells it how it ended.
      ...parameter("1", "plm_rsh_no_tree_spawn", "plm_ssh_no_tree_spawn"),
      ...parameter("1", "orte_leave_session_attached", "prte_leave_session_attached"),
      // mpirun starts only 128 daemons at a time, and would wait for ever for an attached one to make room.
      ...parameter(String(size), "plm_rsh_num_concurrent", "plm_ssh_num_concurrent"),
      ...(mayBind && unlessSet(parameter("1", "hwloc_base_use_hwthreads_as_cpus"))),
      ...unlessSet(
        parameter(mayBind ? "hwthread" : "none", "hwloc_base_binding_policy", "hwloc_default_binding_policy"),
      ),
      // Tasks that spin while they wait would use up a limit that is too small for all of them.
      ...(!!cores && this.shares.total > cores * size && unlessSet(parameter("1", "mpi_yield_when_idle"))),
      ...(!!networkInterface &&
        unlessSet(parameter(networkInterface, "oob_tcp_if_include", "oob_tcp_if_include"))),
    };
  }

  /** With no -n, mpirun starts a task for each slot. */
  protected launch(args: string[]): { args: string[] } {
    return { args: ["mpirun", ...args] };
  }

  /** It is mpirun, and not the task, that says which task has called MPI_Abort. The error code is on a later line. */
  readLauncherLine(line: string): ReturnType<NonNullable<Launcher["readLauncherLine"]>> {
    const aborted = /^MPI_ABORT was invoked on rank (\d+) in communicator MPI_COMM_WORLD/.exec(line)?.[1];
    if (aborted) this.#abortedTask = Number(aborted);
    const [task, code] = [this.#abortedTask, /[Ee]rrorcode:? (-?\d+)/.exec(line)?.[1]];
    if (code) this.#abortedTask = undefined;
    return {
      finding:
        task !== undefined && code ? { type: "abort", task, code: Number(code), isCertain: true } : undefined,
      // Open MPI prints this when it loses a race that does no harm. Version 4 says rsh, and version 5 says ssh.
      isHidden: /plm:[rs]sh: Warning: setpgid\(/.test(line),
    };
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

async function checkWork(pod: Pod, { args }: Work): Promise<void> {
  if (pod.settings.mode !== "submit" || new Shares(pod).total === 1) return;
  if (runsAny(programsOf(args, pod), "mpirun|mpiexec")) throw secondLauncher();
  const mpi = await findLinkedMpi(args, pod);
  if (mpi?.kind === "MPICH" && !mpi.libraries.includes("libpmix.")) throw wrongMpi(mpi, "set runtime: mpich");
}

/** The folders in which Open MPI keeps the state of a run. They are in the working directory if that is `/tmp`. */
const sessionFolders = /^\/tmp\/(ompi|prte|prterun|prted)\.([\w.-]+\.)?\d+$/;

export const openmpi: AgentRuntime = {
  commands: sharingCommands,
  forPod(pod) {
    let steps: LauncherSteps | undefined;
    return {
      taskVariables: ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"],
      spared: pod.settings.mode === "launcher" ? launcherProcesses : undefined,
      attach(role) {
        steps = LauncherSteps.attach(role, sessionFolders);
        if (mustFormOneWorld(pod))
          loneMpich.watch(
            role.runner,
            "a task called MPICH's MPI_Init, so each task ran alone; set runtime: mpich",
          );
      },
      async lead(work, { coordinator }) {
        requireCommand(work);
        await checkMpirun(pod);
        await checkWork(pod, work);
        await coordinator.run(new Mpirun(pod, work, steps));
      },
    };
  },
};
