import type { Phase, Reason } from "../../api/status.ts";

/** Where a MiniCluster stands, and why. */
export interface PhaseAndReason {
  phase: Phase;
  reason: Reason;
  message: string;
  exitCode?: number;
}

export function failed(reason: Reason, message: string, exitCode?: number): PhaseAndReason {
  return { phase: "Failed", reason, message, exitCode };
}
