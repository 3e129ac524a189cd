import { setConditions } from "../../../controller/conditions.ts";
import { conditionOf, describeEnd, describeWait, hasCondition, oneLine } from "../../../controller/pods.ts";
import { type ContainerStatus, type Pod, timestamp } from "../../../kube/objects.ts";
import type { Phase } from "../../lifecycle.ts";
import { isFinal } from "../../lifecycle.ts";
import type { ServiceStatus, StoredService, serviceReasons } from "../api/service.ts";

export interface PhaseAndReason {
  phase: Phase;
  message: string;
  output?: string;
  /** Set where the reason is not the usual one for the phase. */
  reason?: "Failed" | "OperatorOutdated";
}

const byPhase: Record<Phase, { reason: keyof typeof serviceReasons; type: string }> = {
  Pending: { reason: "ExactlyOneJobIsPending", type: "Initialized" },
  Running: { reason: "ExactlyOneJobIsRunning", type: "AllJobsAreScheduled" },
  Success: { reason: "ExactlyOneJobIsSuccessful", type: "AllJobsAreCompleted" },
  Failed: { reason: "ExactlyOneJobIsFailed", type: "UnexpectedTermination" },
};

function wasDeletedBeforeEnd({ metadata, status }: Pod, mainEndedAt: string | undefined): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = metadata;
  if (!deletionTimestamp) return false;
  const deletedAt = timestamp(Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1000);
  const ends = status?.containerStatuses?.map(({ state }) => state?.terminated?.finishedAt) ?? [];
  const endedAt = mainEndedAt ?? (ends.every(Boolean) ? ends.sort().at(-1) : undefined);
  return !(endedAt && endedAt < deletedAt);
}

function containerFailure(container: ContainerStatus, podMessage: string): PhaseAndReason {
  const { reason, message: output, ...rest } = container.state!.terminated!;
  if (reason === "StartError") return { phase: "Failed", message: podMessage || describeEnd(container) };
  // The termination message is the program's own text here, so it is kept apart from the cause.
  const cause = describeEnd({ ...container, state: { terminated: { ...rest, reason } } });
  return { phase: "Failed", message: podMessage || cause, output };
}

/**
 * The phase of a Service, from its pod. The container `main` decides it, unless another container failed
 * earlier. Readiness is ignored.
 */
export function summarize(pod: Pod): PhaseAndReason {
  const { phase, message, containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  const main = containerStatuses.find(({ name }) => name === "main")?.state?.terminated;
  if (wasDeletedBeforeEnd(pod, main?.finishedAt))
    return { phase: "Failed", message: "the pod was deleted before it ended" };
  const failedContainer = [
    ...containerStatuses,
    ...(phase === "Failed" && !main ? initContainerStatuses : []),
  ].find(({ name, state }) => {
    const { exitCode, finishedAt = "" } = state?.terminated ?? {};
    return exitCode && (name === "main" || !main || finishedAt < (main.finishedAt ?? ""));
  });
  if (failedContainer) return containerFailure(failedContainer, oneLine(message));
  if (main) return { phase: "Success", message: "container main exited with 0" };
  if (phase === "Succeeded") return { phase: "Success", message: "every container exited with 0" };
  if (phase === "Failed") return { phase: "Failed", message: oneLine(message) || "the pod failed" };
  return phase === "Running"
    ? { phase, message: "the pod runs" }
    : { phase: "Pending", message: describeWait(pod) };
}

function startTimeOf({ status }: Pod): string | undefined {
  const all = status?.containerStatuses ?? [];
  const { running, terminated } = (all.find(({ name }) => name === "main") ?? all[0])?.state ?? {};
  const time = (running ?? terminated)?.startedAt;
  // A container that could not start has the start of the epoch here.
  return Date.parse(time ?? "") > 0 ? time : undefined;
}

function unschedulableSinceOf(pod: Pod): string | undefined {
  const scheduled = conditionOf(pod, "PodScheduled");
  return scheduled?.reason === "Unschedulable" ? scheduled.lastTransitionTime : undefined;
}

export function statusOf(
  { status }: StoredService,
  summary: PhaseAndReason,
  pod: Pod | undefined,
  now: number,
): ServiceStatus {
  const { phase, message, output, reason = byPhase[phase].reason } = summary;
  const { type } = byPhase[phase];
  const isNew = !status?.conditions?.some((condition) => condition.type === type);
  return {
    phase,
    reason,
    message,
    output,
    lastScheduleTime: status?.lastScheduleTime ?? pod?.metadata.creationTimestamp,
    podUID: status?.podUID ?? pod?.metadata.uid,
    ready: (phase === "Running" && pod && hasCondition(pod, "Ready")) || undefined,
    startTime: status?.startTime ?? (pod && startTimeOf(pod)),
    completionTime: isFinal(phase) ? timestamp(now) : undefined,
    unschedulableSince: pod && unschedulableSinceOf(pod),
    conditions: setConditions(
      status?.conditions,
      isNew ? [{ type, status: "True", reason, message }] : [],
      now,
    ),
  };
}
