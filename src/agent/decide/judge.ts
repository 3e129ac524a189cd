import type { AttemptEvent, Introduction, Order, Step } from "../../protocol/link.ts";
import type { StreamNumber } from "../../protocol/output.ts";
import type { Mode } from "../../protocol/settings.ts";
import { type Cause, Evidence, endedByItself, isJudged, type KnownProcess } from "./evidence.ts";
import { type Verdict, verdictOn } from "./verdict.ts";

/**
 * The judge follows one attempt. It decides when that must end, takes every pod through the end, and gives the verdict.
 *
 *   running ─▶ stopping ─▶ clearing ─▶ over
 *      └────────── success ─────────────▲
 *
 * While `stopping`, each pod's tasks have their time to save their state, and the launchers that they need stay up.
 * While `clearing`, those are killed. An attempt is over only when each pod has answered or has gone, so two attempts
 * never run at once.
 */

export interface JudgeRules {
  mode: Mode;
  /** Whether the runtime chooses where tasks run, so that the attempt needs only the pods that it has chosen. */
  isElastic: boolean;
}

/** What a runtime has found, as in the output of a launcher or of a task. */
export type Finding =
  | { type: "abort"; task: number; code: number; isCertain: boolean }
  | { type: "fault"; message: string }
  /** The work has printed nothing for this long. The note says which tasks differ. */
  | { type: "stall"; seconds: number; note?: string }
  /** The work has asked to be stopped and run again. */
  | { type: "requeue" }
  /** A pod has gone with files that the work needs, although nothing of the work was running there. */
  | { type: "loss"; rank: number };

export type JudgeEvent =
  | { type: "event"; rank: number; event: AttemptEvent }
  | { type: "output"; rank: number; id: number; stream: StreamNumber; text: string }
  | { type: "finding"; finding: Finding }
  | { type: "leaving" | "gone"; rank: number }
  /** A launcher asks for a daemon in a pod. */
  | { type: "daemon"; rank: number; step: Step }
  /** The lead's own pod has been told to stop. */
  | { type: "stop" }
  /** Output is held back while the log's reader is slow. The tasks are then blocked, and not silent. */
  | { type: "tick"; isOutputHeldBack?: boolean };

export interface Dispatch {
  rank: number;
  order: Order;
}

/** The time that the other tasks get when one has failed, and no pod is lost. */
export const failureGraceMs = 5000;
/** How long a launcher may take to exit after its tasks have succeeded. One whose disk is full may never do so. */
const launcherExitMs = 30_000;
const usualExitMs = 500;
/** How long an elastic attempt, or one that has succeeded, waits for a pod in which none of its tasks runs. */
const bystanderMs = 10_000;

export class Judge {
  readonly evidence = new Evidence();
  phase: "running" | "stopping" | "clearing" | "over" = "running";
  /** When the phase began, and when a task last printed something. */
  since: number;
  activeAt: number;
  verdict: Verdict | undefined;

  /** The pods that take part, by rank. */
  readonly #members: Map<number, Introduction>;
  /** The pods that have left or gone during the attempt. */
  readonly #departed = new Map<number, Introduction>();
  readonly #withGuests = new Set<number>();
  /** The ranks that have yet to answer `stop` at all, and those that have yet to finish the phase. */
  #silent = new Set<number>();
  #awaited = new Set<number>();
  #isCutShort = false;
  #hasKilledLeftovers = false;
  #succeededAt: number | undefined;
  readonly #blockedOnce = new Set<KnownProcess>();
  readonly #lostJobs = new Set<string>();
  #dispatches: Dispatch[] = [];

  constructor(
    private readonly rules: JudgeRules,
    members: Iterable<Introduction>,
    launchers: number,
    now: number,
  ) {
    this.#members = new Map(Array.from(members, (member) => [member.rank, member]));
    this.evidence.runningLaunchers = launchers;
    this.since = this.activeAt = now;
  }

  /** Whether the tasks' own endings show a success, which nothing that befalls their launcher can undo. */
  get hasSucceeded(): boolean {
    return this.#succeededAt !== undefined && !this.evidence.isScript;
  }

  /** Lets a pod take part that has joined since the attempt began. It returns whether the attempt has a use for it. */
  admit(member: Introduction): boolean {
    const isWanted = this.rules.isElastic && this.phase === "running";
    if (!isWanted) return false;
    this.#members.set(member.rank, member);
    this.#departed.delete(member.rank);
    return true;
  }

  handle(event: JudgeEvent, now: number): Dispatch[] {
    if (this.phase === "over") return [];
    this.#take(event, now);
    if (this.phase === "running") this.#goOnRunning(now);
    if (this.phase === "stopping") this.#goOnStopping(now);
    if (this.phase === "clearing" && this.#haveAllFinished(now)) this.#conclude();
    return this.#dispatches.splice(0);
  }

  #take(event: JudgeEvent, now: number): void {
    const { evidence } = this;
    const member = "rank" in event ? this.#members.get(event.rank) : undefined;
    switch (event.type) {
      case "event":
        return member && this.#takeFromMember(member, event.event, now);
      case "output": {
        const process = member && evidence.find(event.rank, event.id);
        if (!process || !isJudged(process)) return;
        this.activeAt = now;
        return process.lastLines.add(event.stream, event.text, now);
      }
      case "finding":
        return this.#takeFinding(event.finding, now);
      case "leaving":
      case "gone":
        return member && this.#lose(member, event.type === "gone", now);
      case "daemon":
        return this.#askForDaemon(event.rank, event.step, now);
      case "stop":
        return this.#end({ type: "loss" }, now);
      case "tick":
        if (event.isOutputHeldBack) this.activeAt = now;
    }
  }

  #takeFinding(finding: Finding, now: number): void {
    const { evidence } = this;
    if (finding.type === "loss") {
      evidence.lostMember ??= this.#departed.get(finding.rank);
      return this.#end({ type: "loss" }, now);
    }
    if (finding.type !== "abort") return this.#end(finding, now);
    if (!evidence.abort || (finding.isCertain && !evidence.abort.isCertain)) evidence.abort = finding;
  }

  /** A launcher that heard of a lost pod would kill the other tasks at once, so it hears nothing. */
  #askForDaemon(rank: number, step: Step, now: number): void {
    if (this.phase !== "running") return;
    const departed = this.#departed.get(rank);
    if (departed || !this.#members.has(rank)) {
      this.evidence.lostMember ??= departed;
      return this.#end({ type: "loss" }, now);
    }
    this.evidence.expectDaemon(rank);
    this.#dispatches.push({ rank, order: { type: "step", step } });
  }

  #takeFromMember(member: Introduction, event: AttemptEvent, now: number): void {
    const { evidence } = this;
    switch (event.type) {
      case "started":
      case "closed":
        return evidence.add(member, event, now);
      case "ended":
        evidence.add(member, event, now);
        return this.#takeEnding(evidence.find(member.rank, event.id), now);
      case "blocked":
        return this.#takeBlocked(evidence.find(member.rank, event.id), now);
      case "refused":
        return this.#end({ ...event, member }, now);
      case "interrupted":
        return this.#end({ type: "launcher" }, now);
      case "stopping":
        return void this.#silent.delete(member.rank);
      case "stopped":
      case "cleared":
        if (this.phase === (event.type === "stopped" ? "stopping" : "clearing"))
          this.#awaited.delete(member.rank);
        return;
      case "guests":
        return void (event.hasAny ? this.#withGuests.add(member.rank) : this.#withGuests.delete(member.rank));
      case "guest-failed": {
        // A script may go on after a job has failed, so its latest job counts. In a batch the first does.
        const known = evidence.guestFailure;
        if (known?.job !== event.failure.job && !(known && this.rules.mode.startsWith("batch")))
          evidence.guestFailure = { ...event.failure, member };
        return;
      }
      case "watched":
        return evidence.addWatched(member, event);
      case "job-lost":
        evidence.hasLostJob = true;
        if (!this.#lostJobs.has(event.job)) this.#orderAll({ type: "stop-job", job: event.job });
        return void this.#lostJobs.add(event.job);
    }
  }

  #takeEnding(process: KnownProcess | undefined, now: number): void {
    if (!process || process.kind === "daemon") return;
    if (process.kind === "launcher") {
      if (process.ending?.code !== 0) this.#end({ type: "launcher" }, now);
    } else if (!endedByItself(process))
      this.#end({ type: process.ending?.cause === "leaving" ? "loss" : "launcher" }, now);
    else if (process.ending?.code !== 0) this.#end({ type: "failure" }, now);
  }

  /** A task that has ended will never call MPI_Init. The second report is sure to have been made after that end. */
  #takeBlocked(process: KnownProcess | undefined, now: number): void {
    if (!process || !this.evidence.firstSuccess) return;
    if (this.#blockedOnce.has(process)) this.#end({ type: "deadlock", blocked: process }, now);
    this.#blockedOnce.add(process);
  }

  #lose(member: Introduction, isGone: boolean, now: number): void {
    const { evidence, rules } = this;
    const { rank } = member;
    const hasYetToStart = !rules.isElastic && rules.mode === "submit" && !evidence.hasRunIn(rank);
    evidence.hasLostAnyPod = true;
    // A pod whose link has ended stops its guests, and their runtime takes that for their own failure.
    evidence.hasLostJob ||= isGone && this.#withGuests.has(rank);
    this.#departed.set(rank, member);
    if (this.phase !== "clearing" && (evidence.isBusyIn(rank) || hasYetToStart)) {
      evidence.lostMember ??= member;
      this.#end({ type: "loss" }, now);
    }
    if (isGone)
      for (const ranks of [this.#members, this.#silent, this.#awaited, this.#withGuests]) ranks.delete(rank);
  }

  #goOnRunning(now: number): void {
    const { evidence } = this;
    if (evidence.hasEveryTaskSucceeded) {
      this.#succeededAt ??= now;
      if (evidence.runningLaunchers === 0) this.#conclude();
      else if (now > this.#succeededAt + launcherExitMs) this.#end({ type: "launcher" }, now);
      else if (now > this.#succeededAt + usualExitMs && !this.#hasKilledLeftovers) {
        this.#hasKilledLeftovers = true;
        this.#orderAll({ type: "kill-leftovers" });
      }
    } else if (evidence.hasEveryEnding) {
      // Only the tasks' last output is still on its way.
    } else if (evidence.launcherCode !== undefined && evidence.runningLaunchers === 0)
      this.#end({ type: "launcher" }, now);
  }

  /** After a failure the tasks get less time, but only once every pod has shown that it is not lost. */
  #goOnStopping(now: number): void {
    const { cause, hasLostAnyPod } = this.evidence;
    const isFailure = !["loss", "stall", "requeue"].includes(cause?.type ?? "") && !hasLostAnyPod;
    if (this.#haveAllFinished(now)) this.#begin("clearing", { type: "clear" }, now);
    else if (isFailure && !this.#isCutShort && this.#silent.size === 0 && now > this.since + failureGraceMs) {
      this.#isCutShort = true;
      this.#orderAll({ type: "kill" });
    }
  }

  #haveAllFinished(now: number): boolean {
    // No attempt follows a success, so a pod on a lost node need not hold up the end.
    if (this.hasSucceeded && now > this.since + bystanderMs) return true;
    if (this.rules.isElastic && now > this.since + bystanderMs) {
      const bystanders = [...this.#silent].filter(
        (rank) => !this.evidence.isBusyIn(rank) && !this.#withGuests.has(rank),
      );
      for (const rank of bystanders) for (const ranks of [this.#silent, this.#awaited]) ranks.delete(rank);
      for (const rank of bystanders) this.#dispatches.push({ rank, order: { type: "clear" } });
      for (const rank of bystanders) this.#members.delete(rank);
    }
    return this.#awaited.size === 0;
  }

  #end(cause: Cause, now: number): void {
    if (this.phase !== "running") return;
    this.evidence.cause = cause;
    this.#silent = new Set(this.#members.keys());
    this.#begin("stopping", { type: "stop" }, now);
  }

  #begin(phase: "stopping" | "clearing", order: Order, now: number): void {
    [this.phase, this.since] = [phase, now];
    this.#awaited = new Set(this.#members.keys());
    this.#orderAll(order);
  }

  #orderAll(order: Order): void {
    for (const rank of this.#members.keys()) this.#dispatches.push({ rank, order });
  }

  #conclude(): void {
    this.phase = "over";
    this.verdict = verdictOn(this.evidence, this.rules.mode === "submit");
  }
}
