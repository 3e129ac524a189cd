import type { Report } from "./report.ts";

/** What is said about the hold of failed work, for `holdSeconds`. */

/** A worker has failed for good. It stays up, because its exit would make the Job remove every pod. */
export interface WorkerFailure {
  type: "worker-failed";
  code: number;
  report: Pick<Report, "reason" | "message" | "pod" | "node">;
}

/** `muster release` asks the lead to end the hold. */
export interface ReleaseRequest {
  type: "release";
}

export interface ReleaseAnswer {
  type: "released";
  wasHeld: boolean;
}
