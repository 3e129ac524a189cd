import { failureGraceMs } from "../../../src/agent/decide/judge.ts";
import { reconnectMs } from "../../../src/agent/link/link.ts";
import { window } from "./pod.ts";

function promise(holds, otherwise) {
  if (!holds) throw new Error(otherwise());
}

/** A window, the piece that overfills it, and as much again for messages that await their receipt. */
const mostHeldBytes = 2 * (window + 21_024) + 16_384;

/** Follows what really happens, and throws as soon as that breaks one of Muster's promises. */
export class Truth {
  /** The pods that were killed, evicted or given up. A pod that loses its link while it is cut off counts each time. */
  losses = 0;
  #running = new Set();
  #dropped = new Set();

  constructor(world) {
    this.world = world;
  }

  noteStart(process) {
    const { attempt, pod, name } = process;
    this.world.trace.note(pod.name, `starts ${name} of ${attempt.name}`);
    attempt.processes.push(process);
    if (!process.isWork) return;
    promise(attempt.lead.attempts.includes(attempt), () => `${attempt.name} was not counted`);
    for (const other of this.#running)
      promise(
        other.attempt === attempt || this.#mayOverlap(other) || this.#mayOverlap(process),
        () =>
          `${name} of ${attempt.name} starts while ${other.name} of ${other.attempt.name} runs in ${other.pod.name}`,
      );
    this.#running.add(process);
  }

  /** An elastic lead does not wait for a pod whose link has ended, nor for one that it does not know to have guests. */
  #mayOverlap({ pod, attempt, kind }) {
    const isForgotten = kind === "guest" && (this.#dropped.has(pod) || !attempt.podsWithGuests.has(pod));
    return (
      pod.isGivenUp ||
      attempt.lead.isGivenUp ||
      (isForgotten && pod.cutOffUntil + attempt.lead.cutOffUntil > 0)
    );
  }

  noteSignal(process) {
    this.world.trace.note(process.pod.name, `signals ${process.name}`);
    promise(process.signalledAt === undefined, () => `${process.name} gets a second signal`);
    process.signalledAt = this.world.clock.now;
  }

  noteEnd(process) {
    const { clock, rules, trace } = this.world;
    const { pod, name, code, endedBy, attempt, signalledAt = Infinity } = process;
    trace.note(pod.name, `${name} ends with ${code} (${endedBy})`);
    this.#running.delete(process);
    const isByAgent =
      endedBy === "kill" || endedBy === "sweep" || (endedBy === "pod" && pod.code !== undefined);
    // The Job removes the pods of work that has its result.
    if (!process.isWork || !isByAgent || this.world.isEnded) return;
    const dueMs = Math.min(rules.graceSeconds * 1000, attempt.hasOwnFailure ? failureGraceMs : Infinity);
    promise(
      clock.now >= signalledAt + dueMs,
      () => `${name} is killed before it has had ${dueMs} ms to save its state`,
    );
  }

  noteLinkEnd(lead, pod) {
    const { clock, trace } = this.world;
    trace.note(lead.name, `loses its link to ${pod.name}`);
    this.#dropped.add(pod);
    if (!lead.lead.ready.has(pod.rank)) return;
    const wasCutOff = [lead, pod].some(
      ({ cutOffUntil }) => cutOffUntil && clock.now < cutOffUntil + 2 * reconnectMs,
    );
    const hasRival = this.world.pods.some((other) => other.isGivenUp && [0, pod.rank].includes(other.rank));
    if (wasCutOff || hasRival) this.losses++;
    else
      promise(
        !pod.isAlive || pod.isToldToStop || lead.lead.phase.name === "done" || lead.isToldToStop,
        () => `the link of ${pod.name} ends although nothing was lost`,
      );
  }

  noteAttempt(lead) {
    const { attempts, report, isShutDown } = lead;
    this.world.trace.note(lead.name, `begins attempt ${report.attempts}`);
    promise(
      report.attempts === attempts.length,
      () => `attempt ${attempts.length} is counted as ${report.attempts}`,
    );
    promise(!isShutDown, () => "an attempt begins after the runtime was shut down");
    const failures = attempts.filter(({ hasOwnFailure }) => hasOwnFailure).length;
    const allowed = 1 + Math.min(failures, this.world.rules.retries) + this.losses + this.world.suspensions;
    promise(attempts.length <= allowed, () => "the work is run again, without a loss and without a retry");
  }

  noteLogged({ process, serial }) {
    promise(serial === process.logged++, () => `piece ${serial} of ${process.name} is out of turn`);
  }

  checkMemory(lead) {
    for (const { link, truth: pod } of lead.members.values()) {
      const unwritten = lead.unwritten.filter((each) => each.link === link);
      const sizes = [
        link.heldBytes,
        pod.link?.heldBytes ?? 0,
        unwritten.reduce((sum, { message }) => sum + message.bytes.length, 0),
      ];
      promise(
        Math.max(...sizes) <= mostHeldBytes,
        () => `the link of ${pod.name} holds ${Math.max(...sizes)} bytes`,
      );
    }
  }

  checkResult(lead) {
    const { rules } = this.world;
    const { exitCode, reason, task, taskExitCode } = lead.report;
    const attempt = lead.attempts.at(-1);
    if (exitCode === 0) {
      const judged = attempt.processes.filter(({ kind }) => kind === "task" || kind === "script");
      const isWhole = judged[0]?.kind === "script" || judged.length === attempt.total;
      promise(
        isWhole && judged.every(({ hasSucceeded }) => hasSucceeded),
        () => "the work has not really succeeded",
      );
    } else if (reason === "BackoffLimitExceeded")
      promise(
        this.losses + this.world.suspensions - this.world.isSuspending > rules.backoffLimit,
        () => `only ${this.losses} pods were lost`,
      );
    else if (reason === "NoOutput")
      promise(
        this.losses > 0 || this.world.pods.some(({ cutOffUntil }) => cutOffUntil),
        () => "the work was not silent, but held back",
      );
    else if (!lead.isShutDown) {
      const failures = lead.attempts.filter(({ hasOwnFailure }) => hasOwnFailure).length;
      promise(attempt.hasOwnFailure, () => "the work is failed, although it only lost a pod");
      promise(failures > rules.retries, () => "the work is failed with retries to spare");
    }
    if (task === undefined || taskExitCode === undefined) return;
    const blamed = attempt.tasks.find(({ numbers }) => numbers?.task === task);
    const isGuilty =
      blamed.endedBy === "ownEnd" && blamed.code === taskExitCode && blamed.pod.name === lead.report.pod;
    promise(isGuilty && taskExitCode !== 0, () => `task ${task} is blamed, but has not failed by itself`);
  }

  /** After a result, only the output of a pod that was lost may be missing. */
  checkOutput(lead) {
    if (lead.report.exitCode === undefined) return;
    for (const { kind, name, pod, printed, logged } of lead.attempts.at(-1).processes)
      promise(
        printed === logged || kind === "daemon" || (lead.report.exitCode !== 0 && this.#dropped.has(pod)),
        () => `${printed - logged} pieces of the output of ${name} are missing`,
      );
  }

  /** Work may wait for ever only for a node that stays cut off, and a lead that has begun the work must then say so. */
  checkWait(lead) {
    const isNodeLost = this.world.pods.some((pod) => pod.cutOffUntil === Infinity && !pod.isGivenUp);
    promise(!this.world.isEnded || !lead.isAlive, () => "the work has its result, and the lead never exits");
    promise(isNodeLost, () => "the work never ends");
    if (!lead.isAlive || lead.isCutOff || lead.attempts.length === 0) return;
    promise(
      JSON.stringify(lead.notices.current(lead.now)).includes("Since"),
      () => "the lead waits, and does not say so",
    );
  }
}
