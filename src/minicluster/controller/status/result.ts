import { containerStatuses, hasCondition, hasEnded } from "../../../controller/pods.ts";
import type { Job, Pod } from "../../../kube/objects.ts";
import type { Plan } from "../../plan/plan.ts";
import { deadlineSecondsOf } from "../deadline.ts";
import { failureOf, podFailure, refusedUser } from "./failure.ts";
import { failed, type PhaseAndReason } from "./phase.ts";
import { isUncounted } from "./pod-end.ts";
import {
  currentRanks,
  isKeptByInjectedSidecar,
  leadOf,
  mainContainerStatus,
  type Rank,
  type SeenEarlier,
} from "./ranks.ts";
import { unreplacedLoss } from "./unreplaced.ts";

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

function endedAt({ pod }: Rank): string {
  return mainContainerStatus(pod)?.state?.terminated?.finishedAt ?? "";
}

/** The rank that was lost last, leaving out pods that are being deleted if there is any other. */
export function lastLostRank(ranks: Rank[]): Rank | undefined {
  const lost = ranks
    .filter(({ state }) => state === "Lost")
    .sort((a, b) => endedAt(a).localeCompare(endedAt(b)));
  return lost.findLast(({ pod }) => !pod.metadata.deletionTimestamp) ?? lost[0];
}

/** The rank that failed first. One that a limit killed comes before the others, which may only have seen it go. */
function firstFailedRank(ranks: Rank[]): Rank | undefined {
  return currentRanks(ranks)
    .filter(({ state }) => state === "Failed")
    .sort((a, b) => Number(!a.limit) - Number(!b.limit) || endedAt(a).localeCompare(endedAt(b)))[0];
}

/** Whether these pods show how the Job came to its result. Cached pods may be too old to show it. */
export function explainsResult(job: Job, ranks: Rank[]): boolean {
  const { type = "", reason } = jobResult(job) ?? {};
  if (!type.startsWith("Fail")) return ranks.some(({ index, state }) => index === 0 && state === "Done");
  if (reason === "PodFailurePolicy") return !!firstFailedRank(ranks);
  return reason === "DeadlineExceeded";
}

function success({ isRemote, mode }: Plan): PhaseAndReason {
  const message =
    isRemote || mode === "interactive" ? "the instance was shut down" : "the work exited with 0";
  return { phase: "Succeeded", reason: "Completed", message, exitCode: 0 };
}

/** The result of a lead that has reported a success. Its pod may have been killed in the steps after the work. */
function leadsResult(plan: Plan, lead: Rank | undefined): PhaseAndReason | undefined {
  if (lead?.state !== "Done" || lead.report.exitCode !== 0) return undefined;
  const cut = (step: string): string =>
    `the work exited with 0, but pod ${lead.pod.metadata.name} ended before ${step}: ${lead.detail}`;
  if (lead.detail && plan.main.commands?.post)
    return failed("HookFailed", cut("the post hook had finished"), 0);
  if (lead.detail && plan.workspace?.keepsAll && !lead.report.results)
    return failed("FilesLost", cut("its files were stored"), 0);
  if (lead.detail && plan.spec.archive?.path) return failed("BrokerFailed", cut("the archive was saved"), 0);
  return success(plan);
}

/** The failure of a lead that has begun to hold its pods. Nothing that befalls any pod afterwards changes it. */
export function heldResult(plan: Plan, ranks: Rank[]): PhaseAndReason | undefined {
  const lead = ranks.find(({ index, report }) => plan.spec.holdSeconds && index === 0 && report.heldUntil);
  return lead && failureOf(plan, { ...lead, reason: undefined, limit: undefined });
}

/** The result that the pods show, whatever the Job makes of them. */
function podsResult(plan: Plan, ranks: Rank[]): PhaseAndReason | undefined {
  const failedRank = firstFailedRank(ranks);
  return leadsResult(plan, leadOf(ranks)) ?? (failedRank && failureOf(plan, failedRank));
}

/**
 * Whether the Job is sure to succeed by itself, because every container of the lead has ended and only a sidecar may
 * have failed. The kubelet and the Job controller take a second or two more to say so.
 */
export function isAboutToSucceed(ranks: Rank[]): boolean {
  const { state, pod } = leadOf(ranks) ?? {};
  if (state !== "Done" || !pod || pod.metadata.deletionTimestamp || pod.status?.phase === "Failed")
    return false;
  return (
    containerStatuses(pod).every((container) => container.state?.terminated) &&
    !!pod.status?.containerStatuses?.every((container) => container.state?.terminated?.exitCode === 0) &&
    // Releasing such a pod needs the Job's result, and `muster run` does not control the work beyond its own.
    !currentRanks(ranks).some((rank) => rank.state === "NodeLost")
  );
}

/**
 * Whether a suspension removed the lead after its work had succeeded. The Job does not count such a pod, and would run
 * the work again on resuming. That is right only for work whose results went with the pods.
 */
function wasSuspendedTooLate({ spec }: Plan, lead: Rank | undefined): boolean {
  if (lead?.state !== "Done" || (spec.transfer?.download?.length && !lead.report.results)) return false;
  return !!lead.pod.metadata.deletionTimestamp && !isUncounted(lead.pod);
}

/** Whether the kubelet has yet to give a pod its last phase. A Job that is stopped deletes such a pod, with its log. */
function isAboutToEnd(pod: Pod): boolean {
  return !hasEnded(pod) && !pod.metadata.deletionTimestamp && !isKeptByInjectedSidecar(pod);
}

/**
 * The final phase of a MiniCluster whose Job has no result, if that is certain, or if the Job must not be left to find
 * one. It would replace a pod that has finished the work or has broken a limit, and would wait for ever for one that
 * may never start.
 */
export function resultBeforeJob(plan: Plan, ranks: Rank[]): PhaseAndReason | undefined {
  const held = heldResult(plan, ranks);
  if (held) return held;
  if (isAboutToSucceed(ranks)) return success(plan);
  const current = currentRanks(ranks);
  const isOverruled = current.some(
    ({ overrulesJob, index, state, pod }) =>
      overrulesJob && (index === 0 || state === "Failed") && !isAboutToEnd(pod),
  );
  const isFinal = isOverruled || wasSuspendedTooLate(plan, leadOf(ranks));
  return (isFinal ? podsResult(plan, ranks) : undefined) ?? refusedUser(current);
}

/** The result of a Job that is complete, if that shows only that the lead's ENTRYPOINT exited with 0. */
function resultBehindEntrypoint(plan: Plan, ranks: Rank[]): PhaseAndReason | undefined {
  const lead = leadOf(ranks);
  if (!lead)
    return failed(
      "OutcomeUnknown",
      "the lead exited with 0, but its pod was gone before its report was read, and the image's ENTRYPOINT may have changed that code",
    );
  // The state of the pod may be older than that of the Job.
  return lead.state === "Lost" ? unreplacedLoss(0, lead) : podsResult(plan, [lead]);
}

/** The loss that made a Job fail. The pods that the Job deleted once it had failed are left out. */
function fatalLoss(result: JobCondition, all: Rank[], removed: Rank | undefined): Rank | undefined {
  // The time of a deletion tells nothing, since the kubelet's own last deletion of the pod renews it.
  const isSuspect = (rank: Rank): boolean =>
    !rank.pod.metadata.deletionTimestamp ||
    hasCondition(rank.pod, "DisruptionTarget") ||
    Date.parse(endedAt(rank)) < Date.parse(result.lastTransitionTime ?? "");
  return lastLostRank(currentRanks(all).filter(isSuspect)) ?? removed ?? lastLostRank(all.filter(isSuspect));
}

/** The failure of a Job whose pods show no result. The pod whose removal was one too many counts even if it has gone. */
function jobFailure(plan: Plan, result: JobCondition, ranks: Rank[], removed?: Rank): PhaseAndReason {
  const { reason, message } = result;
  const isGone = removed && !ranks.some(({ pod }) => pod.metadata.uid === removed.pod.metadata.uid);
  const all = isGone ? [...ranks, removed].sort((a, b) => a.index - b.index) : ranks;
  if (reason === "BackoffLimitExceeded") {
    const loss = fatalLoss(result, all, removed);
    const cause = loss ? `; the last was rank ${loss.index}: ${loss.detail}` : "";
    const text = `more pods were lost than backoffLimit (${plan.backoffLimit}) allows${cause}`;
    return { ...failed("BackoffLimitExceeded", text), failure: loss && podFailure(loss) };
  }
  // The Job's message names the pod that matched its failure policy.
  const blamed = all.find(({ pod }) => message?.includes(`/${pod.metadata.name} `));
  if (!blamed) return failed("OutcomeUnknown", `the Job failed, and its pod is gone: ${message}`);
  const text = `pod ${blamed.pod.metadata.name} ended with no result, and is not run again: ${blamed.detail ?? message}`;
  return { ...failed("OutcomeUnknown", text), failure: podFailure(blamed) };
}

/** The final phase and reason of a MiniCluster, or nothing if neither its Job nor a lead that holds its pods has a result yet. */
export function finalPhaseOf(
  plan: Plan,
  job: Job,
  ranks: Rank[],
  { activity, lastRemoved }: SeenEarlier = {},
): PhaseAndReason | undefined {
  const result = jobResult(job);
  const held = heldResult(plan, ranks);
  if (!result || held) return held;
  if (!result.type.startsWith("Fail")) {
    // The pod with index 0 exits with 0 only if the work succeeded.
    if (!/^0\b/.test(job.status?.completedIndexes ?? ""))
      return failed("OutcomeUnknown", "the Job is complete, but its lead is not");
    return plan.main.useEntrypoint ? resultBehindEntrypoint(plan, ranks) : success(plan);
  }
  // The lead's word comes first. The Job controller deletes the workers before it records a success, and if that
  // write fails, it counts them as lost and fails the Job.
  if (result.reason !== "DeadlineExceeded")
    return podsResult(plan, ranks) ?? jobFailure(plan, result, ranks, lastRemoved);
  const reported = currentRanks(ranks).filter(
    ({ report }) => (report.reason ?? report.exitCode) !== undefined,
  );
  const passed = `the deadline of ${deadlineSecondsOf(plan, job)} s passed${activity ? `; ${activity}` : ""}`;
  return podsResult(plan, reported) ?? failed("DeadlineExceeded", passed);
}
