import { constants } from "node:os";
import type { Job } from "../../../../kube/objects.ts";
import type { Plan } from "../plan.ts";
import { failed, type PhaseAndReason } from "./phase.ts";
import { mainContainerStatus, type Rank } from "./ranks.ts";

interface JobCondition {
  type: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

function trueCondition(job: Job, types: string[]): JobCondition | undefined {
  return job.status?.conditions?.find(({ type, status }) => types.includes(type) && status === "True");
}

/** The condition that holds the Job's result, if it has one. The result is known before the last pods have stopped. */
export function jobResult(job: Job): JobCondition | undefined {
  return trueCondition(job, ["SuccessCriteriaMet", "Complete", "FailureTarget", "Failed"]);
}

/** Whether the Job has ended and all of its pods have stopped. */
export function hasStopped(job: Job): boolean {
  return !!trueCondition(job, ["Complete", "Failed"]);
}

function describeCode(code: number): string {
  const signal = Object.entries(constants.signals).find(([, number]) => number === code - 128)?.[0];
  return signal ? `${code} (${signal})` : String(code);
}

function failureOf({ runtime }: Plan, { index, pod, report, detail }: Rank): PhaseAndReason {
  const { exitCode } = report;
  if (report.reason) return failed(report.reason, `rank ${index}: ${report.message}`, exitCode);
  if (exitCode) {
    const cause = report.message ? `: ${report.message}` : "";
    const where = runtime.decidedBy === "lead" ? "" : `rank ${index}: `;
    return failed(
      "WorkloadFailed",
      `${where}the work exited with ${describeCode(exitCode)}${cause}`,
      exitCode,
    );
  }
  const hasRun = mainContainerStatus(pod)?.state?.terminated?.reason === "Error";
  return failed(hasRun ? "OutcomeUnknown" : "StartFailed", `rank ${index}: ${detail}`);
}

/** The rank that was lost last, leaving out pods that are being deleted if there is any other. */
export function lastLostRank(ranks: Rank[]): Rank | undefined {
  const ended = ({ pod }: Rank): string => mainContainerStatus(pod)?.state?.terminated?.finishedAt ?? "";
  const lost = ranks.filter(({ state }) => state === "Lost").sort((a, b) => ended(a).localeCompare(ended(b)));
  // A Job that has failed deletes its other pods, and those pods are not the cause of the failure.
  return lost.findLast(({ pod }) => !pod.metadata.deletionTimestamp) ?? lost[0];
}

/** Whether these pods show how the Job came to its result. Cached pods may be too old to show it. */
export function explainsResult(job: Job, ranks: Rank[]): boolean {
  const { type = "", reason } = jobResult(job) ?? {};
  if (!type.startsWith("Fail")) return ranks.some(({ index, state }) => index === 0 && state === "Done");
  if (reason === "PodFailurePolicy") return ranks.some(({ state }) => state === "Failed");
  return reason === "DeadlineExceeded";
}

function success({ isRemote, mode }: Plan): PhaseAndReason {
  const message =
    isRemote || mode === "interactive" ? "the instance was shut down" : "the work exited with 0";
  return { phase: "Succeeded", reason: "Completed", message, exitCode: 0 };
}

/**
 * The final phase and reason of a MiniCluster, or nothing if its Job has no result yet. `lastMessage` says what the
 * cluster was waiting for, and is added to the message if the deadline passed.
 */
export function finalPhaseOf(
  plan: Plan,
  job: Job,
  ranks: Rank[],
  lastMessage?: string,
): PhaseAndReason | undefined {
  const result = jobResult(job);
  if (!result) return undefined;
  if (!result.type.startsWith("Fail")) {
    // The pod with index 0 exits with 0 only if the work succeeded.
    if (!/^0\b/.test(job.status?.completedIndexes ?? ""))
      return failed("OutcomeUnknown", "the Job is complete, but its lead is not");
    return success(plan);
  }
  if (result.reason === "DeadlineExceeded") {
    return failed(
      "DeadlineExceeded",
      `the deadline of ${job.spec?.activeDeadlineSeconds} s passed${lastMessage ? `; ${lastMessage}` : ""}`,
    );
  }
  const failedRank = ranks.find(({ state }) => state === "Failed");
  if (failedRank) return failureOf(plan, failedRank);
  if (result.reason !== "BackoffLimitExceeded")
    return failed("OutcomeUnknown", `the Job failed, and its pod is gone: ${result.message}`);
  // The Job controller deletes the workers before it records a success. If that write fails, it counts them as lost
  // and fails the Job, although the work succeeded.
  const hasLeadSucceeded = ranks.some(
    ({ index, state, report }) => index === 0 && state === "Done" && report.exitCode === 0,
  );
  if (hasLeadSucceeded && plan.runtime.decidedBy === "lead") return success(plan);
  const loss = lastLostRank(ranks);
  const cause = loss ? `; the last was rank ${loss.index}: ${loss.detail}` : "";
  return failed(
    "BackoffLimitExceeded",
    `more pods were lost than backoffLimit (${plan.backoffLimit}) allows${cause}`,
  );
}
