import { setConditions } from "../../controller/conditions.ts";
import { timestamp } from "../../kube/objects.ts";
import type { Lifecycle } from "../lifecycle.ts";
import { isFinal } from "../lifecycle.ts";
import { invalidSpecCondition } from "../names.ts";
import type { PhaseAndReason } from "./phase.ts";

const allScheduled = "AllJobsAreScheduled";

/** Whether `suspendWhen` has ever held. The reason of the `AllJobsAreScheduled` condition records that. */
export function isUntilMet(status: Lifecycle | undefined): boolean {
  return !!status?.conditions?.some(
    ({ type, reason }) => type === allScheduled && reason === "UntilCondition",
  );
}

/**
 * Sets the `AllJobsAreScheduled` condition, which says that no more jobs start. If it is already set, it
 * keeps its reason.
 */
export function withAllScheduled<S extends Lifecycle>(status: S, reason: string, now: number): S {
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

/** Builds a status from its progress and phase, and sets the conditions that go with that phase. */
export function statusOf<S extends Lifecycle>(progress: S, summary: PhaseAndReason, now: number): S {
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
    // A repeating Call comes back from a failure when its spec is corrected, and a Scenario when it is resumed.
    conditions: setConditions(progress.conditions, reached, now, ["Failed", invalidSpecCondition]),
  };
}
