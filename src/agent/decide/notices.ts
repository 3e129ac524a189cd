import type { Notice } from "../../protocol/notice.ts";
import type { Mode } from "../../protocol/settings.ts";
import { failureGraceMs, type Judge } from "./judge.ts";
import type { Lead } from "./lead.ts";

/** How long tasks must have ended before others for that to be told, and how often the list of them is made again. */
const endedTasksMs = 10_000;

/** Works out what the lead waits for. The kubelet passes on only a few notices, so short waits are left out. */
export class LeadNotices {
  /** Each silence must last twice as long as the last one that was told. */
  #quietMs = 60_000;
  #isQuiet = false;
  #tasks: { notice: Notice; at: number } | undefined;

  constructor(
    private readonly lead: Lead,
    private readonly mode: Mode,
  ) {}

  current(now: number): Notice {
    const { judge, attempts, waitingSince, phase } = this.lead;
    if (!judge || this.mode === "interactive") return {};
    const isActive = phase.name === "judging";
    const isStopping = isActive && judge.phase === "stopping" && now > judge.since + failureGraceMs + 1000;
    return {
      attempts,
      ...this.#endedTasks(judge, isActive && judge.phase === "running", now),
      quietSince: this.#quietSince(judge, isActive, now),
      stoppingSince: isStopping ? judge.since : undefined,
      waitingSince:
        waitingSince && phase.name !== "done" && now > waitingSince + 1000 ? waitingSince : undefined,
    };
  }

  #quietSince({ activeAt }: Judge, isActive: boolean, now: number): number | undefined {
    const wasQuiet = this.#isQuiet;
    this.#isQuiet = isActive && !this.mode.startsWith("batch") && now > activeAt + this.#quietMs;
    if (wasQuiet && !this.#isQuiet) this.#quietMs *= 2;
    return this.#isQuiet ? activeAt : undefined;
  }

  #endedTasks({ evidence }: Judge, isRunning: boolean, now: number): Notice | undefined {
    const endedSince = evidence.firstSuccess?.at;
    if (!isRunning || !endedSince || evidence.hasEveryEnding) this.#tasks = undefined;
    else if (now > Math.max(endedSince, this.#tasks?.at ?? 0) + endedTasksMs) {
      const notice = {
        endedTasks: evidence.formatTasks(true),
        runningTasks: evidence.formatTasks(false),
        endedSince,
      };
      this.#tasks = { notice, at: now };
    }
    return this.#tasks?.notice;
  }
}

/** The kubelet drops a pod's Events after the first 25, but for one in this time. Starting the pod uses some. */
const msPerEvent = 300_000;
const burst = 10;
/** Events expire after an hour, so the notice of a wait is sent again after this time. */
const repeatMs = 1_800_000;

/** Decides which probes carry a notice. One waits while the allowance of Events is used up, so the newest always arrives. */
export class NoticeSender {
  #serial = 0;
  #sent = "{}";
  #sentAt = 0;
  #hasSentReport = false;
  /** This moves ahead with each Event, as the kubelet's allowance shrinks. */
  #due = 0;

  /** Notes that a probe has made an Event. */
  spend(now: number): void {
    this.#due = Math.min(Math.max(this.#due, now) + msPerEvent, now + burst * msPerEvent);
  }

  /** The notice to send with this probe, if any. */
  next(notice: Notice, now: number): Notice | undefined {
    // Nothing need be said of a first attempt that just runs.
    const isFirstAttempt = JSON.stringify(notice) === '{"attempts":1}' && this.#serial === 0;
    const text = isFirstAttempt ? "{}" : JSON.stringify(notice);
    const isStale = (text.includes("Since") || !!notice.report) && now > this.#sentAt + repeatMs;
    // Users wait for the first notice with a report, so it takes an Event from those that `burst` leaves spare.
    const isUrgent = !!notice.report && !this.#hasSentReport;
    const isAllowed = isUrgent || this.#due + msPerEvent <= now + burst * msPerEvent;
    if ((text === this.#sent && !isStale) || !isAllowed) return undefined;
    this.#hasSentReport ||= isUrgent;
    [this.#sent, this.#sentAt] = [text, now];
    this.spend(now);
    return { ...notice, serial: ++this.#serial };
  }
}
