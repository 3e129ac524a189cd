import { mergeConditions } from "../../../../controller/status.ts";
import { isFinal } from "../../../../frisbee/lifecycle.ts";
import { timestamp } from "../../../../kube/objects.ts";
import type { StoredCall } from "../../api/call.ts";
import type { CallStatus } from "../../api/status.ts";
import type { PhaseAndReason } from "./phase.ts";

const allScheduled = "AllJobsAreScheduled";

/** Whether `suspendWhen` has held. The condition is its lasting record. */
export function isUntilMet(status: CallStatus | undefined): boolean {
  return !!status?.conditions?.some(
    ({ type, reason }) => type === allScheduled && reason === "UntilCondition",
  );
}

/** Sets the condition that no more jobs start. It keeps the reason that it first had. */
export function withAllScheduled(
  status: CallStatus,
  reason: PhaseAndReason["reason"],
  now: number,
): CallStatus {
  if (status.conditions?.some(({ type }) => type === allScheduled)) return status;
  const condition = { type: allScheduled, status: "True", reason, message: "no more jobs start" } as const;
  return { ...status, conditions: mergeConditions(status.conditions, [condition], timestamp(now)) };
}

function conditionTypes({ phase, reason }: PhaseAndReason): string[] {
  if (phase === "Success") return ["Complete", "AllJobsAreCompleted"];
  if (phase !== "Failed") return [];
  return reason === "Failed" ? ["Failed"] : ["Failed", "UnexpectedTermination"];
}

export function statusOf(
  { metadata }: StoredCall,
  progress: CallStatus,
  summary: PhaseAndReason,
  now: number,
): CallStatus {
  const { reason, message, phase } = summary;
  const reached = conditionTypes(summary).map((type) => ({
    type,
    status: "True" as const,
    reason,
    message,
  }));
  // Only a recurring Call, once its spec is corrected, comes back from a failure.
  const kept = progress.conditions?.filter(({ type }) => type !== "Failed");
  return {
    ...progress,
    ...summary,
    completionTime: isFinal(phase) ? timestamp(now) : undefined,
    observedGeneration: metadata.generation,
    conditions: mergeConditions(kept, reached, timestamp(now)),
  };
}
