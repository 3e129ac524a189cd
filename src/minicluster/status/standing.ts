import type { Phase, Reason } from "../../api/minicluster/status.ts";

/** Where a MiniCluster stands, and why. */
export interface Standing {
  phase: Phase;
  reason: Reason;
  message: string;
  exitCode?: number;
}

export function failed(reason: Reason, message: string, exitCode?: number): Standing {
  return { phase: "Failed", reason, message, exitCode };
}
