import type { NewCondition } from "../../../../controller/conditions.ts";
import { isFinal } from "../../api/status.ts";
import type { PhaseAndReason } from "./phase.ts";

export interface Circumstances {
  hasJob: boolean;
  /** Why the size asked for is not the size in force. */
  clamp?: string;
  warnings: string[];
}

function condition(type: string, holds: boolean, reason: string, message: string): NewCondition {
  return { type, status: holds ? "True" : "False", reason, message };
}

export function conditionsOf(
  { phase, reason, message }: PhaseAndReason,
  { hasJob, clamp, warnings }: Circumstances,
): NewCondition[] {
  const own = (type: string, holds: boolean): NewCondition =>
    condition(type, holds, reason, holds ? message : "");
  // The Flux Operator's repeat their type as reason and message.
  const inherited = (type: string, holds: boolean): NewCondition => condition(type, holds, type, type);
  return [
    own("Ready", phase === "Running"),
    own("Complete", phase === "Succeeded"),
    own("Failed", phase === "Failed"),
    inherited("JobRequested", hasJob),
    inherited("JobWaitingForResources", phase === "Queued" || phase === "Starting"),
    inherited("JobRunning", phase === "Running"),
    inherited("JobMiniClusterReady", phase === "Running" || phase === "Succeeded"),
    inherited("JobFinished", isFinal(phase)),
    ...(clamp ? [condition("SizeClamped", true, "OutOfBounds", clamp)] : []),
    ...(warnings.length > 0
      ? [condition("Warning", true, "NotAsWritten", warnings.join("; ").slice(0, 4000))]
      : []),
  ];
}
