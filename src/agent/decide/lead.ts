import type { AttemptEvent, AttemptSetup, Introduction, Step } from "../../protocol/link.ts";
import type { Report } from "../../protocol/report.ts";
import type { Settings } from "../../protocol/settings.ts";
import { describeExit } from "../../protocol/signals.ts";
import { type Dispatch, Judge, type JudgeEvent, type JudgeRules } from "./judge.ts";
import { StallWatch } from "./stall.ts";
import type { Verdict } from "./verdict.ts";

/**
 * The lead runs attempts until the work has a result: again where a pod was lost, or where `retries` asks for it.
 *
 *   waiting ─▶ planning ─▶ judging ─▶ reviewing ─▶ doubting ─▶ done
 *      ▲──────────────────────────────────┘
 */

export type LeadRules = JudgeRules &
  Pick<Settings, "size" | "retries" | "backoffLimit" | "whyLossIsFinal" | "stallSeconds">;

/** How a runtime starts one attempt. An attempt with no steps lasts until the cluster is shut down. */
export interface AttemptPlan {
  setupOf(rank: number): Omit<AttemptSetup, "attempt">;
  steps: { rank: number; step: Step }[];
}

/** What a runtime knows of an attempt beyond the verdict. */
export interface Review {
  isLost?: boolean;
  /** Set if the work has failed, although its script exited with 0. */
  hasFailed?: boolean;
  /** Set if the runtime itself has gone, so that the work has no result. */
  isInterrupted?: boolean;
  /** The runtime's own explanation of a failure. */
  note?: string;
  /** Why the work has failed for good, whatever its verdict, since another attempt would fare no better. */
  fault?: string;
}

export type LeadEvent =
  | Exclude<JudgeEvent, { type: "event" }>
  | { type: "event"; rank: number; attempt: number; event: AttemptEvent }
  /** The lead's own hooks have run, and its runtime is up. */
  | { type: "start" }
  | { type: "ready"; member: Introduction }
  | { type: "planned"; plan: AttemptPlan }
  | { type: "reviewed"; review: Review }
  | { type: "examined"; note?: string }
  /** The user has shut the runtime down, so no other attempt may follow. */
  | { type: "shutdown" };

export type LeadAction =
  | ({ type: "send" } & Dispatch)
  /** These two ask the runtime, which answers with `planned` and with `reviewed`. */
  | { type: "plan"; attempt: number; members: Introduction[] }
  | { type: "review"; verdict: Verdict }
  /** Asks what the tasks of a stalled attempt are doing. The answer is `examined`. */
  | { type: "examine" }
  | { type: "begin"; attempt: number }
  | { type: "say"; message: string }
  /** The work's result is certain. The report has no `exitCode` if the work was interrupted. */
  | { type: "result"; report: Report }
  | { type: "done" };

/**
 * A suspension stops every pod, but each kubelet acts in its own time, and a worker that goes first looks lost. So the
 * lead waits this long for its own signal before it fails the work for a loss.
 */
const doubtMs = 5000;

type Phase =
  | { name: "idle" | "waiting" | "judging" | "done" }
  | { name: "planning"; isOutdated: boolean }
  | { name: "reviewing"; verdict: Verdict }
  | { name: "doubting"; until: number; report: Report };

export class Lead {
  phase: Phase = { name: "idle" };
  attempts = 0;
  /** The judge of the latest attempt. */
  judge: Judge | undefined;
  /** When an attempt lost a pod, or a retry began to wait for one, if the next one has yet to begin. */
  waitingSince: number | undefined;
  /** The pods that are ready for work, by rank. */
  readonly ready = new Map<number, Introduction>();

  #plan: AttemptPlan | undefined;
  #stall: StallWatch | undefined;
  #failures = 0;
  #losses = 0;
  #isShutDown = false;
  #isStopping = false;
  #hasResult = false;
  #actions: LeadAction[] = [];

  constructor(private readonly rules: LeadRules) {}

  handle(event: LeadEvent, now: number): LeadAction[] {
    this.#take(event, now);
    if (this.#stall?.isOverdue(now)) this.#endExamination(undefined, now);
    if (this.#stall?.begins(now)) this.#actions.push({ type: "examine" });
    const { phase, rules } = this;
    if (phase.name === "doubting" && now >= phase.until) this.#finish(phase.report);
    if (phase.name === "waiting" && (rules.isElastic ? this.ready.has(0) : this.ready.size === rules.size)) {
      this.phase = { name: "planning", isOutdated: false };
      const members = [...this.ready.values()].sort((a, b) => a.rank - b.rank);
      this.#actions.push({ type: "plan", attempt: this.attempts + 1, members });
    } else if (phase.name === "waiting" && this.attempts > 0) this.waitingSince ??= now;
    return this.#actions.splice(0);
  }

  #take(event: LeadEvent, now: number): void {
    const { phase } = this;
    switch (event.type) {
      case "start":
        if (phase.name === "idle") this.phase = { name: "waiting" };
        return;
      case "ready":
        this.ready.set(event.member.rank, event.member);
        if (this.judge?.admit(event.member)) this.#sendSetup(event.member.rank);
        return;
      case "planned":
        if (phase.name !== "planning") return;
        if (phase.isOutdated) this.phase = { name: "waiting" };
        else this.#begin(event.plan, now);
        return;
      case "reviewed":
        if (phase.name === "reviewing") this.#decide(phase.verdict, event.review, now);
        return;
      case "examined":
        return this.#endExamination(event.note, now);
      case "shutdown":
        return this.#shutDown();
      case "leaving":
      case "gone":
        this.ready.delete(event.rank);
        if (phase.name === "planning" && !this.rules.isElastic) phase.isOutdated = true;
        return this.#judge(event, now);
      case "stop":
        this.#isStopping = true;
        return phase.name === "judging" ? this.#judge(event, now) : this.#finish({});
      case "event":
        return event.attempt === this.attempts ? this.#judge(event, now) : undefined;
      default:
        return this.#judge(event, now);
    }
  }

  #endExamination(note: string | undefined, now: number): void {
    const finding = this.#stall?.findingWith(note);
    if (finding) this.#judge({ type: "finding", finding }, now);
  }

  #shutDown(): void {
    this.#isShutDown = true;
    const { phase, judge } = this;
    const isStanding = phase.name === "judging" && this.#plan?.steps.length === 0;
    if (isStanding && judge?.phase === "running") this.#finish({ exitCode: 0 });
    else if (phase.name === "waiting" || phase.name === "planning") this.#finish({});
  }

  #begin(plan: AttemptPlan, now: number): void {
    const launchers = plan.steps.filter(({ step }) => step.kind === "launcher").length;
    this.judge = new Judge(this.rules, this.ready.values(), launchers, now);
    this.#stall = new StallWatch(this.judge, this.rules.stallSeconds);
    [this.phase, this.#plan, this.waitingSince] = [{ name: "judging" }, plan, undefined];
    this.#actions.push({ type: "begin", attempt: ++this.attempts });
    for (const rank of this.ready.keys()) this.#sendSetup(rank);
    for (const { rank, step } of plan.steps)
      this.#actions.push({ type: "send", rank, order: { type: "step", step } });
  }

  #sendSetup(rank: number): void {
    const setup = { ...this.#plan!.setupOf(rank), attempt: this.attempts };
    this.#actions.push({ type: "send", rank, order: { type: "attempt", setup } });
  }

  #judge(event: JudgeEvent, now: number): void {
    const { judge } = this;
    if (!judge || this.phase.name !== "judging") return;
    for (const dispatch of judge.handle(event, now)) this.#actions.push({ type: "send", ...dispatch });
    if (judge.evidence.lostMember && !this.#isStopping) this.waitingSince ??= now;
    if (judge.hasSucceeded) this.#settle({ exitCode: 0 });
    const { verdict } = judge;
    if (!verdict) return;
    if (this.#hasResult) this.#finish({});
    else if (this.#isStopping) this.#finish(judge.evidence.lostMember?.rank ? verdict.report : {}, false);
    else {
      this.phase = { name: "reviewing", verdict };
      this.#actions.push({ type: "review", verdict });
    }
  }

  #decide(verdict: Verdict, review: Review, now: number): void {
    if (review.isInterrupted) return this.#finish({});
    if (review.fault) return this.#finish({ message: review.fault, exitCode: verdict.code || 1 });
    if (verdict.outcome === "requeued") return this.#runAgain("the job has requeued itself, and runs again");
    if (verdict.outcome === "success" && !review.hasFailed) return this.#finish({ exitCode: 0 });
    const message = [verdict.report.message, review.note].filter(Boolean).join("; ") || undefined;
    const report = { ...verdict.report, message, exitCode: verdict.code || 1 };
    if (this.#wasLost(verdict, review)) return this.#decideAfterLoss(report, now);
    const { retries } = this.rules;
    this.waitingSince = undefined;
    if (verdict.outcome === "fault" || this.#isShutDown || ++this.#failures > retries)
      return this.#finish(report);
    this.#runAgain(
      `${message ?? `the work ${describeExit(report.exitCode)}`}; retry ${this.#failures} of ${retries}`,
    );
  }

  /** An elastic runtime knows which pods the work used. Under any other, the work may have needed any of them. */
  #wasLost({ outcome, mayBeLost }: Verdict, review: Review): boolean {
    const { hasLostAnyPod, hasLostJob } = this.judge!.evidence;
    if (outcome === "lost" || outcome === "fault" || this.#isShutDown) return outcome === "lost";
    return (
      (!!mayBeLost || outcome === "success") &&
      (this.rules.isElastic ? hasLostJob || !!review.isLost : hasLostAnyPod)
    );
  }

  #decideAfterLoss(report: Report, now: number): void {
    const { backoffLimit, whyLossIsFinal } = this.rules;
    const doubt = (final: Report): void => {
      this.phase = { name: "doubting", until: now + doubtMs, report: { ...report, ...final } };
    };
    if (++this.#losses > backoffLimit)
      return doubt({
        reason: "BackoffLimitExceeded",
        message: `a worker was lost during the work, and backoffLimit is ${backoffLimit}`,
      });
    if (whyLossIsFinal)
      return doubt({ reason: undefined, message: `a worker was lost, and ${whyLossIsFinal}` });
    this.waitingSince ??= now;
    this.#runAgain("a worker was lost; running the work again once it is back");
  }

  #runAgain(message: string): void {
    this.#actions.push({ type: "say", message });
    this.phase = { name: "waiting" };
  }

  #settle(report: Report): void {
    if (!this.#hasResult) this.#actions.push({ type: "result", report });
    this.#hasResult = true;
  }

  /** Work that was interrupted reports no cause, but may name the task that was lost first. */
  #finish(report: Report, hasCause = true): void {
    if (this.phase.name === "done") return;
    this.#settle(hasCause ? report : { ...report, reason: undefined, message: undefined });
    this.phase = { name: "done" };
    this.#actions.push({ type: "done" });
  }
}
