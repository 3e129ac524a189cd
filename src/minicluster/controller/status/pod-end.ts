import {
  conditionOf,
  deletionRequestedAt,
  describeEnd,
  hasCondition,
  oneLine,
} from "../../../controller/pods.ts";
import type { ContainerStatus, Pod } from "../../../kube/objects.ts";
import type { Report } from "../../../protocol/report.ts";
import { podConditions } from "../../api/names.ts";
import type { Reason } from "../../api/status.ts";
import { lenientLostCodes, lostCodes, outsideCodes } from "../children/failure-policy.ts";

/** How a pod ended. The Job replaces one that was lost. One that failed fails the MiniCluster. */
export interface PodEnd {
  state: "Done" | "Lost" | "Failed";
  detail?: string;
  /** Set if the pod failed with no report, because of its memory or storage. */
  limit?: "memory" | "storage";
  /** Set if the pod failed with no report for another known cause, which `detail` then gives in full. */
  reason?: Reason;
  /** Set if the Job would misread this end, because its policy cannot see reports or the causes of kills. */
  overrulesJob?: boolean;
}

/** Whether the Job controller has yet to count this pod. It never counts a pod that it removes itself. */
export function isUncounted({ metadata }: Pod): boolean {
  return !!metadata.finalizers?.includes("batch.kubernetes.io/job-tracking");
}

function codeOf(container: ContainerStatus | undefined): number {
  return container?.state?.terminated?.exitCode ?? 0;
}

function eviction(pod: Pod): string | undefined {
  const disruption = conditionOf(pod, "DisruptionTarget");
  return disruption?.status === "True" ? `its pod was evicted (${disruption.reason})` : undefined;
}

/** What stopped a pod from outside, if anything did so before its container ended. */
export function interruption(pod: Pod, container: ContainerStatus | undefined): string | undefined {
  const deletedAt = deletionRequestedAt(pod);
  const hadEnded = Date.parse(container?.state?.terminated?.finishedAt ?? "") < (deletedAt ?? 0);
  return eviction(pod) ?? (deletedAt === undefined || hadEnded ? undefined : "its pod was deleted");
}

function describe(pod: Pod, container: ContainerStatus | undefined): string {
  return oneLine(pod.status?.message) || (container ? describeEnd(container) : "its pod failed");
}

/**
 * What the kubelet evicted a pod for using too much of, if that is why it did. Only an eviction from a node that is
 * short of something sets `DisruptionTarget`, and then the kubelet's message alone names the resource. A pod that the
 * kubelet refuses to admit has no `Initialized` condition.
 */
function overuse(pod: Pod): PodEnd["limit"] {
  const { reason, message = "" } = pod.status ?? {};
  if (reason !== "Evicted" || !conditionOf(pod, "Initialized")) return undefined;
  if (!eviction(pod)) return "storage";
  if (!hasCondition(pod, "Initialized")) return undefined;
  if (/low on resource: (ephemeral-storage|inodes)\./.test(message)) return "storage";
  return message.includes("has larger consumption of memory") ? "memory" : undefined;
}

/** The end of a pod whose report has no result. `lost` has the codes that mean a loss for the container that failed. */
function endWithoutResult(pod: Pod, container: ContainerStatus | undefined, lost: number[]): PodEnd {
  const detail = describe(pod, container);
  if (overuse(pod)) return { state: "Failed", detail, limit: overuse(pod) };
  const interrupted = interruption(pod, container);
  if (interrupted) return { state: "Lost", detail: interrupted };
  if (container?.state?.terminated?.reason === "OOMKilled")
    return { state: "Failed", detail, limit: "memory" };
  const isExcused = hasCondition(pod, podConditions.replaceable);
  return { state: !container || isExcused || lost.includes(codeOf(container)) ? "Lost" : "Failed", detail };
}

/** The end of a pod whose main container exited with another code than 0. A result in its report comes first. */
function mainEnd(pod: Pod, main: ContainerStatus, { reason, exitCode }: Report): PodEnd {
  const isFromOutside = !main.state?.terminated || outsideCodes.includes(codeOf(main));
  const isOutOfMemory = main.state?.terminated?.reason === "OOMKilled";
  const hasResult = exitCode !== undefined || (!!reason && reason !== "OutcomeUnknown");
  if (!hasResult && isFromOutside && !reason) return endWithoutResult(pod, main, lostCodes);
  if (!hasResult && overuse(pod))
    return { state: "Failed", detail: describe(pod, main), limit: overuse(pod) };
  // Under cgroup v1 the mark may mean that only a child was killed, so it explains only an end that has no other cause.
  if (!hasResult && isOutOfMemory) return { state: "Failed", detail: describeEnd(main), limit: "memory" };
  if (exitCode === 0 && !reason && isFromOutside)
    return { state: "Done", detail: interruption(pod, main) ?? describe(pod, main) };
  return { state: "Failed", detail: describeEnd(main) };
}

/** The same, if the kubelet shows that the container has ended, or else a notice has brought the work's result. */
function mainEndIfKnown(pod: Pod, main: ContainerStatus | undefined, report: Report): PodEnd | undefined {
  return main && (main.state?.terminated || report.exitCode !== undefined)
    ? mainEnd(pod, main, report)
    : undefined;
}

/** Whether the Job's failure policy replaces a pod whose container has failed. */
function isReplaced(pod: Pod, container: ContainerStatus | undefined, lost: number[]): boolean {
  const isExcused = !!eviction(pod) || hasCondition(pod, podConditions.replaceable);
  return !container || (isExcused ? outsideCodes : lost).includes(codeOf(container));
}

/** How a pod ended. It is unset until its main container has, or the pod has failed without that. */
export function endOf(pod: Pod, main: ContainerStatus | undefined, report: Report): PodEnd | undefined {
  const released = conditionOf(pod, podConditions.released);
  if (released) return { state: "Lost", detail: oneLine(released.message) };
  const hasFailed = pod.status?.phase === "Failed";
  const ended = main?.state?.terminated && main;
  if (ended && codeOf(ended) === 0) return { state: "Done", overrulesJob: hasFailed };
  if (!ended && !hasFailed) return undefined;
  const container = ended ?? pod.status?.initContainerStatuses?.find(codeOf);
  const lost = ended ? lostCodes : lenientLostCodes;
  const end = mainEndIfKnown(pod, main, report) ?? endWithoutResult(pod, container, lost);
  const isMisread = end.state === "Done" || (end.state === "Failed" && isReplaced(pod, container, lost));
  return { ...end, overrulesJob: hasFailed && isMisread };
}
