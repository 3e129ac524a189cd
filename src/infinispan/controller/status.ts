import type { NewCondition } from "../../controller/conditions.ts";
import { setConditions } from "../../controller/conditions.ts";
import type { NewEvent } from "../../controller/events.ts";
import { type Job, timestamp } from "../../kube/objects.ts";
import { type BatchStatus, isFinal, type StoredBatch } from "../api/batch.ts";
import { isCreatedByMuster, type PhaseAndReason } from "./phase.ts";

export interface Observation {
  summary: PhaseAndReason;
  clusterUID?: string;
  job?: Job;
}

const otherOperatorWarning = {
  type: "Warning",
  status: "True",
  reason: "OtherOperator",
  message:
    "the Infinispan operator acts on this Batch too; the script runs once, but if the Job is that operator's, its lines are not judged",
} as const;

/**
 * The final phase that Muster gave a Batch. It is read from the conditions, because the Infinispan operator
 * may overwrite `phase`.
 */
export function recordedFinalPhase(status: BatchStatus | undefined): "Succeeded" | "Failed" | undefined {
  if (!status?.completionTime) return undefined;
  return status.conditions?.some(({ type, status }) => type === "Failed" && status === "True")
    ? "Failed"
    : "Succeeded";
}

/**
 * Whether another operator wrote the phase, which shows in a phase that does not fit the rest of the status.
 */
function isPhaseOverwritten(status: BatchStatus | undefined): boolean {
  if (!status?.phase) return false;
  const { phase, observedGeneration, jobUID, clusterUID, startTime } = status;
  if (!observedGeneration) return true;
  if (recordedFinalPhase(status)) return phase !== recordedFinalPhase(status);
  if (jobUID) return !["Running", startTime ? "" : "Initialized"].includes(phase);
  return !["Initialized", clusterUID ? "" : "Initializing"].includes(phase);
}

export function conditionsOf({ phase, reason, message }: PhaseAndReason): NewCondition[] {
  const complete = reason === "Unverified" ? "Unknown" : phase === "Succeeded" ? "True" : "False";
  return [
    { type: "Complete", status: complete, reason, message },
    { type: "Failed", status: phase === "Failed" ? "True" : "False", reason, message },
  ];
}

export function statusOf(
  { status }: StoredBatch,
  { summary, clusterUID, job }: Observation,
  now: number,
): BatchStatus {
  const { phase, message, output } = summary;
  const hasOtherOperator = isPhaseOverwritten(status) || (job && !isCreatedByMuster(job));
  const conditions = [...conditionsOf(summary), ...(hasOtherOperator ? [otherOperatorWarning] : [])];
  return {
    phase,
    message,
    reason: phase === "Failed" ? message : undefined,
    output,
    clusterUID: status?.clusterUID ?? clusterUID,
    jobUID: status?.jobUID ?? job?.metadata.uid,
    startTime: status?.startTime ?? summary.startTime,
    completionTime: isFinal(phase) ? timestamp(now) : undefined,

    conditions: setConditions(status?.conditions, conditions, now),
  };
}

/** The status of a finished Batch, with Muster's final phase put back if another operator overwrote it. */
export function withFinalPhaseRestored(status: BatchStatus, now: number): BatchStatus {
  const phase = recordedFinalPhase(status);
  if (!phase || phase === status.phase) return status;
  const reason = phase === "Failed" ? status.message : undefined;
  return {
    ...status,
    phase,
    reason,
    conditions: setConditions(status.conditions, [otherOperatorWarning], now),
  };
}

/** The Events to record for a change of status. The ordinary steps of starting get none. */
export function eventsFor(previous: BatchStatus | undefined, next: BatchStatus): NewEvent[] {
  return (next.conditions ?? []).flatMap(({ type, reason, message }): NewEvent[] => {
    const isKnown = previous?.conditions?.some((old) => old.type === type && old.reason === reason);
    // The shared loop records the Event about an outdated operator.
    const isQuiet = reason === "Starting" || reason === "OperatorOutdated";
    if (isKnown || isQuiet || (type !== "Complete" && type !== "Warning")) return [];
    return [{ type: reason === "Running" || reason === "Completed" ? "Normal" : "Warning", reason, message }];
  });
}
