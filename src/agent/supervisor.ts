import { bytesOf } from "../protocol/bytes.ts";
import type { Message } from "../protocol/frames.ts";
import type { Notice } from "../protocol/notice.ts";
import type {
  LineCountAnswer,
  LineCountRequest,
  OutputRequest,
  ReaderMessage,
  SpoolRecord,
} from "../protocol/output.ts";
import { lostExitCode } from "../protocol/report.ts";
import { fileNames } from "../protocol/settings.ts";
import type { Container } from "./container.ts";
import { exitCodeOf } from "./decide/life.ts";
import { announceEnd, announceStart, requireOwnVariables } from "./entrypoint.ts";
import { Results } from "./files/results.ts";
import { installHelpers } from "./helpers/install.ts";
import { type Hold, LeadHold, WorkerHold } from "./hold.ts";
import { HookExit } from "./hooks/shell.ts";
import { Pod, PodFailure, PodLoss } from "./pod.ts";
import { Probe } from "./probe.ts";
import { LeadRole, type Role, WorkerRole } from "./roles.ts";
import type { RuntimeDefinition } from "./runtime.ts";
import { makeFolders, randomBytes, writeFile } from "./system/files.ts";
import { host, isSystemError, orNothing } from "./system/host.ts";
import { every, now, onUncaughtError, until } from "./system/loop.ts";
import { exitWith, onSignal, reapChildren } from "./system/processes.ts";

/** The number of Linux's limit on open files. */
const openFiles = 7;
/** How long a pod that is being stopped waits for the readers of its output, in all. */
const stoppingReaderMs = 4000;

/**
 * The main container's first process. It runs the pod's role, stops that when the pod is told to stop or its time is up,
 * and turns the pod's last state into an exit code.
 */
class Supervisor {
  readonly #role: Role;
  /** Only the lead has these. */
  readonly #results: Results | undefined;
  /** It is unset without `holdSeconds`. */
  readonly #hold: Hold | undefined;
  #isToldToStop = false;
  /** Whether the role has ended. */
  #isDone = false;
  /** The first thing that has gone wrong. */
  #problem: PodFailure | PodLoss | undefined;

  constructor(
    private readonly pod: Pod,
    definition: RuntimeDefinition<LeadRole, WorkerRole>,
  ) {
    const runtime = definition.forPod(pod);
    const role = pod.isLead ? new LeadRole(pod, runtime) : new WorkerRole(pod, runtime);
    runtime.attach?.(role);
    this.#role = role;
    this.#results = role instanceof LeadRole ? new Results(pod, role.keeper) : undefined;
    if (pod.settings.holdSeconds)
      this.#hold =
        role instanceof LeadRole
          ? new LeadHold(pod, role.hub, (failure) => this.#takeError(failure))
          : new WorkerHold(pod, role.uplink);
    new Probe(pod, () => this.#hold?.notice ?? { ...this.#role.notice(), ...this.#resultNotice() });
    for (const signal of ["SIGTERM", "SIGINT"]) onSignal(signal, () => this.#takeStopSignal());
    announceStart(pod);
    onUncaughtError((error) => this.#takeError(error));
    if (this.#role instanceof LeadRole) this.#serveAsLead(this.#role);
  }

  async run(): Promise<never> {
    const { pod } = this;
    void this.#runRole()
      .catch((error: unknown) => this.#takeError(error))
      .finally(() => (this.#isDone = true));
    await until(() => this.#isDone || this.#isToldToStop || this.#problem);
    const problem = this.#problem;
    if (problem) this.#report(problem);
    else pod.handle("stop");
    if (pod.report.reason === "DeadlineExceeded" && this.#role instanceof LeadRole)
      await Promise.race([this.#role.surveyor.recordTimeLimit(), until(() => this.#isToldToStop)]);
    // Whatever has ended the pod, any tasks that still run get their signal and their time.
    if (!this.#isDone || !pod.hasWorkEnded)
      await this.#role.stop(() => this.#isDone || (pod.hasWorkEnded && !!this.#problem));
    if (this.#problem && !problem && (pod.hasWorkEnded || this.#problem instanceof PodFailure))
      this.#report(this.#problem);
    if (this.#role instanceof LeadRole) await this.#role.coordinator.usage.finish();
    const codeNow = (): number =>
      exitCodeOf(
        pod.life,
        pod.report,
        this.#problem instanceof PodFailure ? this.#problem.details.code : undefined,
      );
    if (codeNow() === 0 && this.#role instanceof LeadRole) this.#role.coordinator.outputs.report();
    pod.ownRelay.flush();
    await (this.#results?.secure(() => this.#isToldToStop) ?? this.#role.files?.saveBeforeExit());
    const code = codeNow();
    await this.#holdIfFailed(code);
    return this.#exit(code);
  }

  async #holdIfFailed(code: number): Promise<void> {
    if (code !== 0 && code !== lostExitCode && !this.#isToldToStop)
      await this.#hold?.keep(code, () => this.#isToldToStop);
  }

  async #runRole(): Promise<void> {
    requireOwnVariables(this.pod);
    await this.#role.run();
  }

  #takeStopSignal(): void {
    this.#isToldToStop = true;
    const { spool } = this.pod;
    if (spool) spool.patienceEndsAt = Math.min(spool.patienceEndsAt, now() + stoppingReaderMs);
  }

  /** An ending that no step has explained is final, because the work may have run. */
  #takeError(error: unknown): void {
    if (error instanceof PodFailure || error instanceof PodLoss) this.#problem ??= error;
    else if (error instanceof HookExit)
      this.#problem ??= this.#role.steps!.failureOf(this.pod.hook ?? "init", error.code);
    else {
      const { message, stack } = error as Error;
      if (!isSystemError(error)) this.pod.warn(`${message}\n${stack}`.trimEnd());
      this.#problem ??= new PodFailure(
        this.pod.report.attempts ? "OutcomeUnknown" : "StartFailed",
        `the agent has failed: ${message}`,
      );
    }
  }

  #report(problem: PodFailure | PodLoss): void {
    const { pod } = this;
    const failure = problem instanceof PodFailure ? problem : this.#whyNewPodWouldFail(problem);
    if (!failure) {
      pod.handle("giveUp");
      pod.say(problem.message);
      return pod.addToReport({ message: problem.message });
    }
    const { report, isLogged = true } = failure.details;
    if (isLogged) pod.warn(failure.message);
    // The work's own failure comes before any that follows it.
    if (!pod.report.reason && !pod.report.exitCode)
      pod.addToReport({ reason: failure.reason, message: failure.message, ...report });
    pod.handle("fail");
  }

  /** If memory or disk has run out, a new pod would fare no better. */
  #whyNewPodWouldFail({ message, code }: PodLoss): PodFailure | undefined {
    const { pod, node } = this.pod.introduction;
    const { shared } = this.pod.settings.paths;
    if (code === 137 && this.pod.cgroup.countMemoryKills() > this.pod.explainedMemoryKills)
      return new PodFailure("OutOfMemory", `${message} in pod ${pod}, for lack of memory`, {
        report: { pod, node },
      });
    const hasRoom = orNothing(() => writeFile(`${shared}/.room`, new Uint8Array(65_536)) ?? true);
    return hasRoom
      ? undefined
      : new PodFailure("OutcomeUnknown", `${message}, and the disk that holds ${shared} is full`);
  }

  #serveAsLead(role: LeadRole): void {
    const { control, spool, log } = this.pod;
    control.serve<OutputRequest, ReaderMessage, SpoolRecord>("output", (request, reader) =>
      spool!.serve(request, reader),
    );
    control.serve<LineCountRequest, Message, LineCountAnswer>("line-count", async (_, reader) => {
      reader.send({ type: "line-count", lines: log.lines });
      await reader.receive();
    });
    every(1000, () => this.#keepTime(role));
  }

  /** Without word from the operator, the lead counts the deadline from its own start, which is later than the Job's. */
  #keepTime(role: LeadRole): void {
    const { pod } = this;
    const { deadlineSeconds = Infinity, timeLimitSeconds = Infinity } = pod.settings;
    const { lead, attemptBeganAt = Infinity } = role.coordinator;
    if (pod.hasWorkEnded || this.#isToldToStop) return;
    const deadline = pod.numberAnnotation("deadline") ?? pod.introduction.startedAt / 1000 + deadlineSeconds;
    const hasLimitPassed = lead.phase.name === "judging" && now() > attemptBeganAt + timeLimitSeconds * 1000;
    if (!hasLimitPassed && now() < deadline * 1000) return;
    const report = { timeLimit: hasLimitPassed ? timeLimitSeconds : undefined };
    this.#problem ??= new PodFailure("DeadlineExceeded", role.describeActivity(), {
      report,
      isLogged: false,
    });
  }

  /** The kubelet can lose the report of a pod that it evicts, so a lead that stays after the work tells the result early. */
  #resultNotice(): Notice {
    const { exitCode, reason, ended = Infinity } = this.pod.report;
    const notice = this.#results?.notice;
    return notice && (notice.resultsSince ?? now() > ended + 8000)
      ? { exitCode, reason, ...notice }
      : { ...notice };
  }

  async #exit(code: number): Promise<never> {
    const { pod } = this;
    orNothing(() => writeFile(pod.container.completionFile, ""));
    pod.ownRelay.close();
    for (const { relays } of this.#role.runner.processes.values()) for (const relay of relays) relay.close();
    await this.#role.close();
    await pod.log.flush();
    if (pod.isLead) pod.addToReport({ lines: pod.log.lines, lineIndex: pod.log.index.finish() });
    await pod.spool?.close();
    await pod.log.drain();
    await this.#hold?.beforeExit?.(() => this.#isToldToStop);
    announceEnd(pod, code);
    return host.exit(code);
  }
}

export async function supervise(
  container: Container,
  definition: RuntimeDefinition<LeadRole, WorkerRole>,
): Promise<never> {
  // A worker that replaces one of held work runs nothing. If it exited, the Job would remove the pods that are held.
  if (container.ownerProblem && container.settings.holdSeconds && container.rank > 0)
    await new Promise<void>((resolve) => onSignal("SIGTERM", resolve));
  if (container.ownerProblem) exitWith(1, container.ownerProblem);
  // The image's ENTRYPOINT may have stayed as the container's first process. An emulator may refuse this call.
  orNothing(() => host.adoptOrphans());
  onSignal("SIGCHLD", reapChildren);
  // The agent holds a few descriptors for each task and each worker. What it starts gets the container's own limit.
  const [, most] = container.state.limits[openFiles]!;
  orNothing(() => host.setLimit(openFiles, [most, most]));
  makeFolders(container.stateFolder);
  installHelpers(container);
  const secret = container.readFile(fileNames.key);
  const key = secret ? bytesOf(definition.keyOf?.(secret) ?? secret) : randomBytes(32);
  return new Supervisor(new Pod(container, key), definition).run();
}
