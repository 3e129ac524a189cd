import { helperPath } from "../../../agent/helpers/install.ts";
import type { Pod } from "../../../agent/pod.ts";
import type { TaskVariables } from "../../../agent/runtime.ts";
import { readText } from "../../../agent/system/files.ts";
import { isIpv4 } from "../../../agent/system/network.ts";
import { givenHostNames } from "../../../protocol/host-names.ts";
import type { Introduction, Variables } from "../../../protocol/link.ts";

/** What makes each MPI's launcher span the pods. The settings are variables, so a user's own launcher has them too, and an option overrides them. */

export interface Spanning {
  hostfile: string;
  /** Whether each task can have a CPU to itself. */
  mayBind: boolean;
}

export interface LauncherKind {
  /** The file names of the programs that listen for each other, and of those that a script runs. */
  listeners: string[];
  launchers: string[];
  taskVariables: TaskVariables;
  hostfileLine(host: string, tasks: number): string;
}

export const openMpiKind: LauncherKind = {
  listeners: ["orterun", "orted", "prterun", "prted", "prte"],
  launchers: ["orterun", "prterun", "prte"],
  taskVariables: ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"],
  hostfileLine: (host, tasks) => `${host} slots=${tasks}`,
};

export const hydraKind: LauncherKind = {
  listeners: ["mpiexec.hydra", "hydra_pmi_proxy", "hydra_bstrap_proxy"],
  launchers: ["mpiexec.hydra"],
  taskVariables: ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"],
  hostfileLine: (host, tasks) => `${host}:${tasks}`,
};

/** The folders in which Open MPI keeps the state of a run. They are in the working directory if that is `/tmp`. */
export const sessionFolders = /^\/tmp\/(ompi|prte|prterun|prted)\.([\w.-]+\.)?\d+$/;

/**
 * An address needs no DNS, but the launchers take the colons of an IPv6 one for something else. Names that the user has
 * given come first, since Open MPI takes a list of hosts on its command line as a choice among these.
 */
export function hostfileOf(
  { settings }: Pod,
  kind: LauncherKind,
  members: Introduction[],
  tasksOf: (rank: number) => number,
): string {
  const given = givenHostNames(settings);
  const hostOf = ({ rank, address }: Introduction): string =>
    given[rank]?.[0] ?? (isIpv4(address) ? address : `${settings.name}-${rank}`);
  return members.map((member) => `${kind.hostfileLine(hostOf(member), tasksOf(member.rank))}\n`).join("");
}

/** The shell line that starts a daemon. Hydra tells its daemons the lead's name, which DNS may not know yet. */
export function daemonLineOf({ introduction: { address } }: Pod, words: string[]): string {
  const name = `${(readText("/proc/sys/kernel/hostname") ?? "").trim()}:`;
  return words
    .map((word) =>
      isIpv4(address) && `${word}:`.startsWith(name) ? address + word.slice(name.length - 1) : word,
    )
    .join(" ");
}

/** One parameter of Open MPI's launcher, under the names that it has in Open MPI 4.1 and in 5. */
export function parameter(value: string, nameIn4: string, nameIn5?: string): Variables {
  return { [`OMPI_MCA_${nameIn4}`]: value, ...(nameIn5 && { [`PRTE_MCA_${nameIn5}`]: value }) };
}

/** For Open MPI 4.1 and 5. `tasks` is the number in all. */
export function openMpiVariables(pod: Pod, { hostfile, mayBind }: Spanning, tasks: number): Variables {
  const { size, cores, interface: networkInterface } = pod.settings;
  const { environment } = pod.state;
  const unlessSet = (variables: Variables): Variables =>
    Object.keys(variables).some((name) => environment[name]) ? {} : variables;
  return {
    ...{ OMPI_ALLOW_RUN_AS_ROOT: "1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1" },
    // Without this, mpirun warns of a user who is not in /etc/passwd.
    SHELL: environment.SHELL || "/bin/sh",
    // An image that was made for SSH may name an agent of its own.
    ...parameter(helperPath(pod.container, "ssh"), "plm_rsh_agent", "plm_ssh_agent"),
    ...parameter(hostfile, "orte_default_hostfile", "prte_default_hostfile"),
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
    ...(!!cores && tasks > cores * size && unlessSet(parameter("1", "mpi_yield_when_idle"))),
    ...(!!networkInterface &&
      unlessSet(parameter(networkInterface, "oob_tcp_if_include", "oob_tcp_if_include"))),
  };
}

/** For Hydra, the launcher of MPICH and of Intel MPI. `tasksPerPod` is set where the user runs it. */
export function hydraVariables(pod: Pod, { hostfile, mayBind }: Spanning, tasksPerPod?: number): Variables {
  const { environment } = pod.state;
  const ssh = helperPath(pod.container, "ssh");
  return {
    ...{ HYDRA_LAUNCHER: "rsh", HYDRA_LAUNCHER_EXEC: ssh, HYDRA_HOST_FILE: hostfile },
    ...{ I_MPI_HYDRA_BOOTSTRAP: "rsh", I_MPI_HYDRA_BOOTSTRAP_EXEC: ssh, I_MPI_HYDRA_HOST_FILE: hostfile },
    // Each daemon gets the launcher's variables over the link, with its own pod's values. Hydra would send the lead's, in the clear.
    ...{ HYDRA_ENV: "none", I_MPI_HYDRA_ENV: "none" },
    // Only the lead can reach the other pods, so there must be no tree of launchers.
    I_MPI_HYDRA_BRANCH_COUNT: String(pod.settings.size),
    // A user's own mpiexec would otherwise start a task for each CPU of the node.
    ...(!!tasksPerPod && { I_MPI_PERHOST: environment.I_MPI_PERHOST || String(tasksPerPod) }),
    ...(!mayBind && { I_MPI_PIN: environment.I_MPI_PIN || "off" }),
  };
}
