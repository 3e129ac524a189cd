import { setConditions } from "../../../../controller/conditions.ts";
import { isFinal } from "../../../../frisbee/lifecycle.ts";
import { timestamp } from "../../../../kube/objects.ts";
import type { CallStatus } from "../../api/status.ts";
import { invalidSpecCondition } from "../../api/status.ts";
import type { PhaseAndReason } from "./phase.ts";

const allScheduled = "AllJobsAreScheduled";

/** Whether `suspendWhen` has ever held. The reason of the `AllJobsAreScheduled` condition records that. */
export function isUntilMet(status: CallStatus | undefined): boolean {
  return !!status?.conditions?.some(
    ({ type, reason }) => type === allScheduled && reason === "UntilCondition",
  );
}

/**
 * Sets the `AllJobsAreScheduled` condition, which says that no more jobs start. If it is already set, it
 * keeps its reason.
 */
export function withAllScheduled(
  status: CallStatus,
  reason: PhaseAndReason["reason"],
  now: number,
): CallStatus {
  if (status.conditions?.some(({ type }) => type === allScheduled)) return status;
  const condition = { type: allScheduled, status: "True", reason, message: "no more jobs start" } as const;
  return { ...status, conditions: setConditions(status.conditions, [condition], now) };
}

function conditionTypes({ phase, reason, isSpecInvalid }: PhaseAndReason): string[] {
  if (phase === "Success") return ["Complete", "AllJobsAreCompleted"];
  if (phase !== "Failed") return [];
  if (isSpecInvalid) return ["Failed", invalidSpecCondition];
  return reason === "Failed" ? ["Failed"] : ["Failed", "UnexpectedTermination"];
}

/** Builds a Call's status from its progress and phase, and sets the conditions that go with that phase. */
export function statusOf(progress: CallStatus, summary: PhaseAndReason, now: number): CallStatus {
  const { reason, message, phase } = summary;
  const reached = conditionTypes(summary).map((type) => ({
    type,
    status: "True" as const,
    reason,
    message,
  }));
  return {
    ...progress,
    phase,
    reason,
    message,
    completionTime: isFinal(phase) ? timestamp(now) : undefined,
    // A repeating Call comes back from a failure when its spec is corrected.
    conditions: setConditions(progress.conditions, reached, now, ["Failed", invalidSpecCondition]),
  };
}
