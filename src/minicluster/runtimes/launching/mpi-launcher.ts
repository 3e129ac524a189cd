import type { Finding } from "../../../agent/decide/judge.ts";
import type { AttemptPlan, Review } from "../../../agent/decide/lead.ts";
import type { Verdict } from "../../../agent/decide/verdict.ts";
import { helperPath } from "../../../agent/helpers/install.ts";
import type { Work } from "../../../agent/hooks/steps.ts";
import { type Pod, PodFailure } from "../../../agent/pod.ts";
import type { Launcher } from "../../../agent/runtime.ts";
import { writeFile } from "../../../agent/system/files.ts";
import { isIpv4 } from "../../../agent/system/network.ts";
import { countAllowedCpus } from "../../../agent/system/process-table.ts";
import type { Introduction, Step, Variables } from "../../../protocol/link.ts";
import type { LauncherSteps } from "./launcher-steps.ts";
import { daemonLineOf, hostfileOf, type LauncherKind, sessionFolders } from "./launcher-variables.ts";
import { readMpiError } from "./linked-mpi.ts";
import type { LoneMpiDetector } from "./lone-mpi.ts";
import { guardFiles, guardVariables, watchVariables } from "./port-guard.ts";
import { asScript, Shares } from "./shares.ts";

/** The settings of the runtimes that run an MPI launcher. */
export interface MpiSettings {
  /** Whether each pod requests all the CPUs of its limit. */
  reservesCores: boolean;
}

/** The MPI launchers, their daemons, the watchers and the stand-in for `ssh`, which must outlive the tasks that they serve. */
export const launcherProcesses =
  /^([^ ]*\/)?(mpirun|mpiexec|orterun|orted|prterun|prted?|hydra_[a-z_]+)(\.[a-z]+)?( |$)|\/(mpirun|muster\/[a-z-]+\/(ssh|watch))( |$)/;

export function secondLauncher(): PodFailure {
  return new PodFailure(
    "StartFailed",
    "each task would run an mpirun of its own; leave mpirun out of the command, or set launcher: true (--launcher) to run it once",
  );
}

/** Whether the launcher is Muster's own, and has more than one task to start. */
export function mustFormOneWorld(pod: Pod): boolean {
  return pod.settings.mode === "submit" && new Shares(pod).total > 1;
}

/** Whether a launcher must reach other pods, and has no IPv4 address to do so with. */
export function needsIpv6({ settings, introduction }: Pod): boolean {
  return settings.size > 1 && !isIpv4(introduction.address);
}

const openFiles = 7;

/** Runs an MPI launcher in the lead, which reaches the other pods through the stand-in for `ssh`. */
export abstract class MpiLauncher implements Launcher {
  protected readonly shares: Shares;
  protected readonly hostfile: string;

  protected abstract readonly kind: LauncherKind;
  /** The options with which the user can choose the tasks' working directory. */
  protected abstract readonly folderOptions: RegExp;
  /** Detects the MPI that cannot use this launcher. */
  protected abstract readonly otherMpi: LoneMpiDetector;

  constructor(
    protected readonly pod: Pod,
    protected readonly work: Work,
    /** It is set if the steps of the user's script share the working directory. */
    readonly daemonWatcher: LauncherSteps | undefined,
  ) {
    this.shares = new Shares(pod);
    this.hostfile = `${pod.stateFolder}/hostfile`;
    // A launcher keeps a few files open for each pod, and a container may start with a limit of 1,024.
    const [soft, hard] = pod.state.limits[openFiles]!;
    const needed = Math.min(4 * pod.settings.size + 256, hard < 0 ? Infinity : hard);
    if (pod.settings.size >= 100 && soft >= 0 && soft < needed)
      pod.state = { ...pod.state, limits: pod.state.limits.with(openFiles, [needed, hard]) };
  }

  /** The variables with which a bare launcher spans the pods. */
  protected abstract configure(): Variables;
  /** The step that runs the launcher, with these arguments last, and any variables that the tasks must have back. */
  protected abstract launch(args: string[]): {
    args: string[];
    variables?: Variables;
    forTasks?: Variables;
    environment?: Variables;
  };

  async plan(members: Introduction[], attempt: number): Promise<AttemptPlan> {
    const { pod, work, shares } = this;
    await this.daemonWatcher?.shared.beginAttempt(sessionFolders);
    writeFile(
      this.hostfile,
      hostfileOf(pod, this.kind, members, (rank) => shares.countOf(rank)),
    );
    const files = guardFiles(members);
    const keepsLaunchersFolder = work.launcherFlags.some((flag) => this.folderOptions.test(flag));
    // The wrapper enters each pod's own folder, which the launcher would complain of if another pod lacks it.
    const folder = work.hasMoved && !keepsLaunchersFolder ? ["-wdir", "/"] : [];
    const launch = this.launch([
      ...folder,
      ...work.launcherFlags,
      helperPath(pod.container, "task"),
      String(attempt),
    ]);
    const step: Step =
      pod.settings.mode === "launcher"
        ? {
            kind: "script",
            args: asScript(work.args, pod),
            processes: [{ variables: this.shellVariables() }],
          }
        : {
            kind: "launcher",
            args: launch.args,
            environment: launch.environment,
            processes: [{ variables: { ...this.shellVariables(), ...launch.variables } }],
          };
    return {
      setupOf: (rank) => ({
        args: work.args,
        variables: {},
        forTasks: launch.forTasks,
        defaults: { ...shares.threadsOf(rank), ...(mustFormOneWorld(pod) && this.otherMpi.variables(pod)) },
        files,
        keepsLaunchersFolder,
      }),
      steps: pod.isStanding ? [] : [{ rank: 0, step }],
    };
  }

  /** A launcher that cannot use IPv6 fails with no task to blame, and with a message that does not say why. */
  async review({ outcome, report }: Verdict): Promise<Review> {
    const isSuspect = outcome === "failure" && !report.pod && needsIpv6(this.pod);
    const note = "the pods have only IPv6 addresses, which some launchers cannot use";
    const ofSteps = await this.daemonWatcher?.shared.endAttempt();
    return { ...(isSuspect && report.message?.startsWith("the launcher") && { note }), ...ofSteps };
  }

  readTaskError(text: string, task: number | undefined): Finding | undefined {
    return readMpiError(text, task);
  }

  shellVariables(): Variables {
    return {
      ...this.configure(),
      ...guardVariables(this.pod, this.kind.listeners),
      ...(this.pod.settings.mode === "launcher" && watchVariables(this.pod, this.kind.taskVariables[0])),
      ...this.daemonWatcher?.variables(this.kind.launchers),
    };
  }

  prepareDaemon(words: string[], environment: Variables): { line: string; variables: Variables } {
    const variables = guardVariables(this.pod, this.kind.listeners, environment);
    return { line: daemonLineOf(this.pod, words), variables };
  }

  /**
   * Whether each task can have a CPU to itself. That is so if the pod has reserved all the CPUs that it may use, as under
   * the kubelet's static CPU policy. Otherwise the pods of one node would bind their tasks to the same few CPUs.
   */
  protected get mayBind(): boolean {
    const { cores = 0, size, ofRuntime } = this.pod.settings;
    const isReserved = (ofRuntime as MpiSettings).reservesCores && this.shares.total === cores * size;
    return isReserved && countAllowedCpus() === cores;
  }
}
