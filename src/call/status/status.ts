import type { StoredCall } from "../../api/frisbee/call.ts";
import type { CallStatus } from "../../api/frisbee/call-status.ts";
import { isFinal } from "../../api/frisbee/lifecycle.ts";
import { timestamp } from "../../kube/objects.ts";
import { mergeConditions } from "../../runtime/status.ts";
import type { Standing } from "./standing.ts";

const allScheduled = "AllJobsAreScheduled";

/** Whether `suspendWhen` has held. The condition is its lasting record. */
export function isUntilMet(status: CallStatus | undefined): boolean {
  return !!status?.conditions?.some(
    ({ type, reason }) => type === allScheduled && reason === "UntilCondition",
  );
}

/** Sets the condition that no more jobs start. It keeps the reason that it first had. */
export function withAllScheduled(status: CallStatus, reason: Standing["reason"], now: number): CallStatus {
  if (status.conditions?.some(({ type }) => type === allScheduled)) return status;
  const condition = { type: allScheduled, status: "True", reason, message: "no more jobs start" } as const;
  return { ...status, conditions: mergeConditions(status.conditions, [condition], timestamp(now)) };
}

function conditionTypes({ phase, reason }: Standing): string[] {
  if (phase === "Success") return ["Complete", "AllJobsAreCompleted"];
  if (phase !== "Failed") return [];
  return reason === "Failed" ? ["Failed"] : ["Failed", "UnexpectedTermination"];
}

export function statusOf(
  { metadata }: StoredCall,
  progress: CallStatus,
  standing: Standing,
  now: number,
): CallStatus {
  const { reason, message, phase } = standing;
  const reached = conditionTypes(standing).map((type) => ({
    type,
    status: "True" as const,
    reason,
    message,
  }));
  // Only a recurring Call, once its spec is corrected, comes back from a failure.
  const kept = progress.conditions?.filter(({ type }) => type !== "Failed");
  return {
    ...progress,
    ...standing,
    completionTime: isFinal(phase) ? timestamp(now) : undefined,
    observedGeneration: metadata.generation,
    conditions: mergeConditions(kept, reached, timestamp(now)),
  };
}
