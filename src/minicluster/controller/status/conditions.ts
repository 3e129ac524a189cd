import type { NewCondition } from "../../../controller/conditions.ts";
import { isFinal, resultsWaitingCondition } from "../../api/status.ts";
import type { PhaseAndReason } from "./phase.ts";

export interface ConditionInputs {
  hasJob: boolean;
  holdsResults?: boolean;
  /** Why the cluster's size differs from `spec.size`, if it does. */
  clampMessage?: string;
  warnings: string[];
}

function condition(type: string, isTrue: boolean, reason: string, message: string): NewCondition {
  return { type, status: isTrue ? "True" : "False", reason, message };
}

/** A MiniCluster's conditions: Muster's own, and the five that the Flux Operator writes. */
export function conditionsOf(
  { phase, reason, message }: PhaseAndReason,
  { hasJob, holdsResults, clampMessage, warnings }: ConditionInputs,
): NewCondition[] {
  const own = (type: string, isTrue: boolean): NewCondition =>
    condition(type, isTrue, reason, isTrue ? message : "");
  // The Flux Operator's conditions repeat their type as their reason and message.
  const inherited = (type: string, isTrue: boolean): NewCondition => condition(type, isTrue, type, type);
  return [
    // Deployment tools read Ready=False as still in progress.
    own("Ready", phase === "Running" || phase === "Succeeded"),
    own("Complete", phase === "Succeeded"),
    own("Failed", phase === "Failed"),
    inherited("JobRequested", hasJob),
    inherited("JobWaitingForResources", phase === "Queued" || phase === "Starting"),
    inherited("JobRunning", phase === "Running"),
    inherited("JobMiniClusterReady", phase === "Running" || phase === "Succeeded"),
    inherited("JobFinished", isFinal(phase)),
    ...(holdsResults ? [own(resultsWaitingCondition, true)] : []),
    ...(clampMessage ? [condition("SizeClamped", true, "OutOfBounds", clampMessage)] : []),
    ...(warnings.length > 0
      ? [condition("Warning", true, "NotAsWritten", warnings.join("; ").slice(0, 4000))]
      : []),
  ];
}
