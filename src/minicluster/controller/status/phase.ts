import type { Failure, Phase, Reason } from "../../api/status.ts";

/** The fields of status that say which phase a MiniCluster is in, and why. */
export interface PhaseAndReason {
  phase: Phase;
  reason: Reason;
  message: string;
  exitCode?: number;
  failure?: Failure;
  /** When the wait began, in milliseconds since the epoch, if that is known to be earlier than this pass. */
  since?: number;
  /** Set while the work is over, and its pods stay only because they have its results. */
  holdsResults?: boolean;
}

export type Wait = Pick<PhaseAndReason, "reason" | "message" | "since" | "holdsResults">;

export function failed(reason: Reason, message: string, exitCode?: number): PhaseAndReason {
  return { phase: "Failed", reason, message, exitCode };
}
