import type { Report } from "../../protocol/report.ts";
import { describeExit, signalOf } from "../../protocol/signals.ts";
import { type Cause, type Evidence, endedByItself, type KnownProcess, type WatchedTask } from "./evidence.ts";

/** How one attempt went. */
export interface Verdict {
  /** A `failure` may be retried, and a `fault` is final. */
  outcome: "success" | "lost" | "requeued" | "failure" | "fault";
  /** The work's exit code. Work that was stopped may well exit with 0, but only a success has that code here. */
  code: number;
  /** What to report if this attempt is the last. */
  report: Report;
  /** Whether the tasks' own endings leave open that a lost pod was the cause. A runtime may then know more. */
  mayBeLost?: boolean;
}

/** The fields of the report that name a task, or at least its pod. */
function blame({ task, member, lastLines }: KnownProcess): Report {
  return { task, pod: member.pod, node: member.node, output: lastLines.quote() };
}

function nameOf({ task, member }: WatchedTask): string {
  return `task ${task} in pod ${member.pod}`;
}

function failure(report: Report, code = 1): Verdict {
  return { outcome: "failure", code: code || 1, report };
}

/** `who` is unset for a script, whose exit code the operator reports as the work's. */
function describeEnding(who: string | undefined, code: number, isOutOfMemory: boolean, pod: string): Report {
  const fields = { taskExitCode: code, signal: signalOf(code) };
  if (!isOutOfMemory) return { ...fields, message: who && `${who} ${describeExit(code)}` };
  const how =
    code === 137
      ? "was killed for lack of memory"
      : `${describeExit(code)} after a process in that pod was killed for lack of memory`;
  return { ...fields, reason: "OutOfMemory", message: `${who ?? `the work in pod ${pod}`} ${how}` };
}

/**
 * Another task may notice a failure, and exit, before the first one's end is noted. So a task that was killed for memory,
 * or by a signal other than SIGABRT or SIGPIPE, is blamed before one that exited.
 */
function weightOf({ ending }: WatchedTask): number {
  if (ending?.code === 137 && ending.cause === "memory") return 2;
  return Number(![undefined, "SIGABRT", "SIGPIPE"].includes(signalOf(ending?.code ?? 0)));
}

function firstFailureOf<T extends WatchedTask>(processes: T[]): T | undefined {
  return processes
    .filter((process) => endedByItself(process) && process.ending!.code !== 0)
    .sort((a, b) => weightOf(b) - weightOf(a) || a.ending!.at - b.ending!.at)[0];
}

function abortReport(aborting: WatchedTask, code: number): Report {
  return {
    message: `${nameOf(aborting)} called MPI_Abort with the error code ${code}`,
    taskExitCode: code & 255,
  };
}

/** Open MPI ends a task with this code, MPI_ERR_UNKNOWN, when another's connection closes. That may be noted first. */
const lostPeerCode = 14;

/** Names the task that has made the user's own launcher fail. Its output is in that of the launcher in its pod, or else of `failed`. */
function blameWatched({ watched, abort, work }: Evidence, failed: KnownProcess): Report | undefined {
  const aborting = abort && watched.find(({ task }) => task === abort.task);
  const unprovoked = watched.filter(({ ending }) => ending?.code !== lostPeerCode);
  const culprit = aborting ?? firstFailureOf(unprovoked) ?? firstFailureOf(watched);
  if (!culprit) return undefined;
  const { task, member, ending } = culprit;
  return {
    ...blame({ ...(work.find((each) => each.member === member) ?? failed), task, member }),
    ...(aborting
      ? abortReport(aborting, abort.code)
      : describeEnding(nameOf(culprit), ending!.code, ending!.cause === "memory", member.pod)),
  };
}

function explainFailure(evidence: Evidence, isOneJob: boolean): Verdict | undefined {
  const { work, guestFailure } = evidence;
  const first = firstFailureOf(work);
  if (!first) return undefined;
  const { code, cause } = first.ending!;
  const ofWatched = blameWatched(evidence, first);
  if (ofWatched) return failure(ofWatched, code);
  // A script that goes on after a step has failed, and exits with another code, has failed for a cause of its own.
  if (first.kind === "task" || !guestFailure || (guestFailure.stepCode ?? code) !== code) {
    const who = first.kind === "task" ? nameOf(first) : undefined;
    return failure(
      { ...blame(first), ...describeEnding(who, code, cause === "memory", first.member.pod) },
      code,
    );
  }
  const { task, job, member } = guestFailure;
  const who = `task ${task} of ${guestFailure.stepCode ? "step" : "job"} ${job} in pod ${member.pod}`;
  const ending = describeEnding(who, guestFailure.code, guestFailure.cause === "memory", member.pod);
  if (guestFailure.how) ending.message = `${who} ${guestFailure.how}`;
  // A job's exit code is the highest of all its tasks, which may be that of one that was killed afterwards.
  return failure({ ...blame({ ...first, task, member }), ...ending }, isOneJob ? guestFailure.code : code);
}

/** A task that calls MPI_Abort waits to be killed with the others, so its own ending does not show that. */
function explainAbort({ abort, cause, work }: Evidence): Verdict | undefined {
  const process =
    abort && (abort.isCertain || cause?.type === "launcher") && work.find(({ task }) => task === abort.task);
  if (!process) return undefined;
  return failure({ ...blame(process), ...abortReport(process, abort.code) }, abort.code & 255);
}

/** The verdict if the cause itself is the explanation. */
function explainCause(cause: Cause | undefined, { firstSuccess }: Evidence): Verdict | undefined {
  switch (cause?.type) {
    case "stall": {
      const message = `the work printed nothing for ${cause.seconds} s${cause.note ? `; ${cause.note}` : ""}`;
      return { outcome: "fault", code: 1, report: { reason: "NoOutput", message } };
    }
    case "requeue":
      return { outcome: "requeued", code: 1, report: {} };
    case "refused": {
      const { pod, node } = cause.member;
      return {
        outcome: "fault",
        code: 1,
        report: { reason: "StartFailed", message: cause.message, pod, node },
      };
    }
    case "fault":
      return failure({ message: cause.message });
    case "deadlock": {
      const { process } = firstSuccess!;
      const message = `${nameOf(process)} exited with 0 without calling MPI_Init, in which task ${cause.blocked.task} waits for it`;
      return failure({ ...blame(process), message });
    }
    default:
      return undefined;
  }
}

/** A failure that came first stands, if every task's ending is known and none was cut short by its pod. */
function explainLoss({ cause, lostMember, work, hasEveryEnding }: Evidence): Verdict | undefined {
  const isFailureCertain =
    cause?.type === "failure" && hasEveryEnding && !work.some(({ ending }) => ending?.cause === "leaving");
  if (!(lostMember ?? cause?.type === "loss") || isFailureCertain) return undefined;
  const process = work.find((each) => each.member === lostMember && !endedByItself(each));
  return {
    outcome: "lost",
    code: 1,
    report: process ? blame(process) : { pod: lostMember?.pod, node: lostMember?.node },
  };
}

/** No task has failed by itself, and yet not all have succeeded. */
function explainLauncher(evidence: Evidence): Verdict {
  const { work, firstSuccess, launcherCode = 1 } = evidence;
  if (work.length === 0)
    return failure(
      { message: `the launcher ${describeExit(launcherCode)} before it had started any task; see the log` },
      launcherCode,
    );
  const unknown = work.find(({ ending }) => !ending);
  if (unknown) {
    const who = unknown.kind === "task" ? `task ${unknown.task}` : "the work";
    return failure(
      { ...blame(unknown), reason: "OutcomeUnknown", message: `it is not known how ${who} ended` },
      launcherCode,
    );
  }
  if (!evidence.hasEveryEnding)
    return failure(
      {
        message: `the launcher ${describeExit(launcherCode)} and never started task ${evidence.formatTasks(false)}; see the log`,
      },
      launcherCode,
    );
  if (!firstSuccess) return failure({ message: "the launcher stopped the tasks" }, launcherCode);
  const message = `the launcher stopped the other tasks after ${nameOf(firstSuccess.process)} had exited with 0`;
  return failure({ ...blame(firstSuccess.process), message }, launcherCode);
}

/** `isOneJob` is set where a script does nothing but submit the work as one job. */
export function verdictOn(evidence: Evidence, isOneJob: boolean): Verdict {
  const { cause, isScript } = evidence;
  const byCause = explainCause(cause, evidence);
  if (byCause) return byCause;
  // A script may exit with 0 although the tasks that it started were stopped.
  if (evidence.hasEveryTaskSucceeded && !(isScript && cause?.type === "loss"))
    return { outcome: "success", code: 0, report: {} };
  const known = explainLoss(evidence) ?? explainAbort(evidence) ?? explainFailure(evidence, isOneJob);
  return {
    ...(known ?? explainLauncher(evidence)),
    mayBeLost: !known || isScript || !evidence.hasEveryEnding || cause?.type === "launcher",
  };
}
