import type { Variables } from "./link.ts";
import type { StreamNumber } from "./output.ts";

/** What the CLI asks of the lead of a standing cluster that has no Flux. Each job there is a job step. */

export interface StandingJob {
  name: string;
  args: string[];
  script?: string;
  environment: Variables;
  /** With 0, the job has as few pods as have room for its tasks. */
  pods: number;
  tasks: number;
  cpusPerTask?: number;
  gpusPerTask?: number;
  seconds?: number;
  workingDir?: string;
  /** What task 0 reads: a file that is removed afterwards, or a descriptor on which each read fails. */
  input?: { path: string } | "unreadable";
}

export type StandingRequest =
  /** With `follow`, the connection goes on as one of `read-job` does. */
  | { type: "start-job"; job: StandingJob; follow: boolean }
  /** `offset` is that of the last output that the reader has. */
  | { type: "read-job"; id: string; offset: number; follow: boolean }
  | { type: "cancel-job"; id: string };

export interface JobResult {
  exitCode: number;
  message: string;
}

/** `refused` and `done` are the last. The latter has a result if the job has ended and all of its output was sent. */
export type StandingAnswer =
  | { type: "refused"; message: string }
  | { type: "accepted"; id: string }
  | { type: "waiting" }
  | { type: "output"; task?: number; stream: StreamNumber; offset: number; bytes: Uint8Array }
  | { type: "done"; result?: JobResult };
