import type { AttemptPlan, Review } from "../../../../agent/decide/lead.ts";
import { helperPath } from "../../../../agent/helpers/install.ts";
import type { Work } from "../../../../agent/hooks/steps.ts";
import type { Pod } from "../../../../agent/pod.ts";
import type { LeadRole } from "../../../../agent/roles.ts";
import type { Launcher } from "../../../../agent/runtime.ts";
import type { StepScheduler } from "../../../../agent/steps/scheduler.ts";
import { lastNameOf, makeFolders, parentOf } from "../../../../agent/system/files.ts";
import { host, orNothing } from "../../../../agent/system/host.ts";
import { now, until } from "../../../../agent/system/loop.ts";
import type { Connection } from "../../../../agent/system/stream.ts";
import type { Introduction, Step, Variables } from "../../../../protocol/link.ts";
import type { LauncherSteps } from "../../launching/launcher-steps.ts";
import {
  daemonLineOf,
  hostfileOf,
  hydraKind,
  hydraVariables,
  openMpiKind,
  openMpiVariables,
  parameter,
  sessionFolders,
} from "../../launching/launcher-variables.ts";
import { guardFiles, guardVariables } from "../../launching/port-guard.ts";
import { asScript } from "../../launching/shares.ts";
import { type Allocation, asVariables } from "./allocation.ts";
import { formatTime } from "./control.ts";
import { awaitHostNames } from "./host-names.ts";
import type { RequeueMessage, ScriptEnded, ScriptOrder, ScriptRequest } from "./messages.ts";

export const scriptHelperName = "slurm-script";

const listeners = [...openMpiKind.listeners, ...hydraKind.listeners];

/** Each launcher would take Slurm's variables to mean that it must ask Slurm for its nodes, and have it start the daemons. */
const withoutSlurm: Variables = {
  ...parameter("^slurm", "ras", "ras"),
  ...{ OMPI_MCA_plm: "rsh", PRTE_MCA_plm: "ssh", HYDRA_RMK: "user" },
  ...{ I_MPI_HYDRA_RMK: "user", I_MPI_JOB_RESPECT_PROCESS_PLACEMENT: "0" },
};

/** Runs the script once in the lead. Its `srun` starts steps, and the launcher of whichever MPI the image has spans the pods. */
export class ScriptLauncher implements Launcher {
  private readonly pod: Pod;

  constructor(
    private readonly role: LeadRole,
    private readonly allocation: Allocation,
    private readonly parts: { work: Work; scheduler: StepScheduler },
    /** It is set if the steps share the working directory. */
    readonly daemonWatcher: LauncherSteps | undefined,
  ) {
    this.pod = role.pod;
    role.hub.handle<RequeueMessage>({
      "slurm-requeue": () => role.coordinator.handle({ type: "finding", finding: { type: "requeue" } }),
    });
    role.pod.control.serve<ScriptRequest, ScriptEnded, ScriptOrder>("slurm-script", (_, script) =>
      this.#follow(script),
    );
  }

  async plan(members: Introduction[], attempt: number): Promise<AttemptPlan> {
    const { pod, allocation, parts } = this;
    await Promise.all([
      this.daemonWatcher?.shared.beginAttempt(this.#unshared()),
      awaitHostNames(pod, members),
    ]);
    parts.scheduler.beginAttempt(members);
    const tasksOf = (rank: number): number => allocation.tasksPerPod[rank]!;
    const files = {
      ...guardFiles(members),
      "open-mpi-hosts": hostfileOf(pod, openMpiKind, members, tasksOf),
      "hydra-hosts": hostfileOf(pod, hydraKind, members, tasksOf),
    };
    // A standing cluster's pods may be replaced within an attempt, and only DNS follows that.
    const addresses =
      pod.isStanding || members.length === 1 ? undefined : members.map(({ address }) => address);
    const variables = this.#attemptVariables(attempt);
    const step: Step = {
      kind: "script",
      args: [helperPath(pod.container, scriptHelperName), ...asScript(parts.work.args, pod)],
      processes: [{ variables: this.shellVariables() }],
    };
    return {
      setupOf: () => ({ args: [], variables, defaults: {}, files, addresses }),
      steps: pod.isStanding ? [] : [{ rank: 0, step }],
    };
  }

  async review(): Promise<Review> {
    await this.parts.scheduler.endSteps();
    return (await this.daemonWatcher?.shared.endAttempt()) ?? {};
  }

  shellVariables(): Variables {
    const { pod } = this;
    const { tasksPerPod } = this.allocation;
    const tasks = tasksPerPod.reduce((sum, count) => sum + count, 0);
    return {
      ...openMpiVariables(pod, { hostfile: `${pod.stateFolder}/open-mpi-hosts`, mayBind: false }, tasks),
      ...hydraVariables(pod, { hostfile: `${pod.stateFolder}/hydra-hosts`, mayBind: false }, tasksPerPod[0]),
      ...withoutSlurm,
      ...guardVariables(pod, listeners),
      ...this.daemonWatcher?.variables([...openMpiKind.launchers, ...hydraKind.launchers]),
    };
  }

  prepareDaemon(words: string[], environment: Variables): { line: string; variables: Variables } {
    return {
      line: daemonLineOf(this.pod, words),
      variables: guardVariables(this.pod, listeners, environment),
    };
  }

  /** A job may leave nodes idle, as it may under Slurm. */
  unusedRanks(): number[] {
    return [];
  }

  #attemptVariables(attempt: number): Variables {
    const { timeLimitSeconds } = this.pod.settings;
    const start = Math.floor(now() / 1000);
    return asVariables({
      SLURM_RESTART_COUNT: attempt - 1 + this.pod.earlierAttempts || undefined,
      SLURM_JOB_START_TIME: start,
      SLURM_JOB_END_TIME: timeLimitSeconds && start + timeLimitSeconds,
    });
  }

  /** The output files grow all the time, and every step would copy them whole to its pods. */
  #unshared(): RegExp {
    const { output, error } = this.allocation.files;
    const paths = [output, error].map((path) => {
      orNothing(() => makeFolders(parentOf(path)));
      return `${orNothing(() => host.realpath(parentOf(path)))}/${lastNameOf(path)}`.replace(
        /[^\w/]/g,
        "\\$&",
      );
    });
    return new RegExp(`${sessionFolders.source}|^(${paths.join("|")})$`);
  }

  async #follow(script: Connection<ScriptEnded, ScriptOrder>): Promise<void> {
    const { files, folder, job } = this.allocation;
    script.send({ type: "run", files, folder, appends: !!job.append });
    for (const warning of this.role.files?.warnings ?? [])
      script.send({ type: "note", text: `muster: ${warning}\n` });
    void this.#warnBeforeLimit(script);
    void until(() => this.parts.scheduler.isClosed || script.isClosed).then(() =>
      script.send({ type: "note", text: this.#describeStop() }),
    );
    await script.receive();
    await this.parts.scheduler.endSteps();
  }

  async #warnBeforeLimit(script: Connection<ScriptEnded, ScriptOrder>): Promise<void> {
    const [{ signal }, { timeLimitSeconds }] = [this.allocation.job, this.pod.settings];
    if (!signal || !timeLimitSeconds) return;
    const { scheduler } = this.parts;
    const dueAt = this.role.coordinator.attemptBeganAt! + (timeLimitSeconds - signal.seconds) * 1000;
    // A signal that is due at once would come before the script has set its trap.
    if (await until(() => script.isClosed || scheduler.isClosed, Math.max(2000, dueAt - now()))) return;
    if (signal.batchShell) script.send({ type: "signal", signal: signal.name });
    else scheduler.signalAll(signal.name);
  }

  /** Users search their output files for this line, so it has Slurm's form. */
  #describeStop(): string {
    const { pod, role } = this;
    const isRequeued = role.coordinator.lead.judge?.evidence.cause?.type === "requeue";
    const lost = role.coordinator.lead.judge?.evidence.lostMember;
    const cause = [
      pod.report.timeLimit && "TIME LIMIT",
      isRequeued && "JOB REQUEUE",
      lost?.rank && `NODE FAILURE (${this.allocation.hosts[lost.rank]})`,
    ].find(Boolean);
    const job = `JOB ${pod.state.environment.SLURM_JOB_ID} ON ${this.allocation.hosts[0]}`;
    return `slurmstepd: error: *** ${job} CANCELLED AT ${formatTime(now() / 1000)}${cause ? ` DUE TO ${cause}` : ""} ***\n`;
  }
}
