import type { Phase, Reason } from "../../api/status.ts";

/** The fields of status that say which phase a MiniCluster is in, and why. */
export interface PhaseAndReason {
  phase: Phase;
  reason: Reason;
  message: string;
  exitCode?: number;
}

export function failed(reason: Reason, message: string, exitCode?: number): PhaseAndReason {
  return { phase: "Failed", reason, message, exitCode };
}
