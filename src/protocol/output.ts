/**
 * How the CLI reads the lead's latest output, which has the task and the stream of each piece. The lead keeps it in a
 * spool of numbered segments. It deletes the oldest to make room, but not while a reader that needs it holds a lease.
 */

/** Standard output or standard error. */
export type StreamNumber = 1 | 2;

export type SpoolRecord =
  /** Begins a segment. `linesBefore` counts the lines of output in all earlier ones, which may end within the next line. */
  | { type: "segment"; number: number; linesBefore: number; beginsMidLine?: boolean }
  /** `task` is unset for the output of hooks, of launchers and of Muster itself. */
  | { type: "output"; task?: number; stream: StreamNumber; bytes: Uint8Array }
  /** No more output will come. */
  | { type: "closed" }
  /** The spool could not be written, so the rest is only in the container's log. */
  | { type: "failed" };

/** Asks for the segments from `segment` on. A snapshot is closed where the spool now ends. */
export interface OutputRequest {
  type: "output";
  /** Names the lease. A name that starts with `run-` is the reader that the lead was told to expect. */
  reader: string;
  segment: number;
  isSnapshot?: boolean;
}

export type ReaderMessage =
  /** Renews the lease, from this segment on. A connection that is cut leaves the lease to expire. */
  | { type: "need"; segment: number }
  /** Gives the lease up. */
  | { type: "done" };

export const leaseSeconds = 30;

/** Asks how many lines the lead has written to its log. */
export interface LineCountRequest {
  type: "line-count";
}

export interface LineCountAnswer {
  type: "line-count";
  lines: number;
}

/**
 * The bridge passes on the agent's frames in these messages, whose bytes are their bodies as raw DEFLATE. Output is
 * mostly text, and all of it crosses the API server and the user's network.
 */
export interface Compressed {
  type: "compressed";
  /** The length of each body. */
  sizes: number[];
  bytes: Uint8Array;
}
