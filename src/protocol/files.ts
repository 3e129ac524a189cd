/**
 * How files travel between the CLI and a pod. The CLI runs one of the agent's commands over exec, and the two exchange
 * frames through that command's input and output. What either has to send is a stream of bytes, cut into checked
 * blocks. For an archive, a listing and any other answer, that stream is itself made of frames.
 *
 * | Command                  | The CLI's stream  | The pod's stream   |
 * | ------------------------ | ----------------- | ------------------ |
 * | `upload SECONDS`         | `ArchiveMessage`s |                    |
 * | `stdin SECONDS`          | Standard input    |                    |
 * | `put FOLDER`             | `ArchiveMessage`s |                    |
 * | `list FOLDER PATTERN...` |                   | `ListingMessage`s  |
 * | `list-left UID`          |                   | `ListingMessage`s  |
 * | `get FOLDER`             |                   | `DownloadMessage`s |
 * | `sum FOLDER`             |                   | `Digest`s          |
 * | `look PATH`              |                   | One `Glance`       |
 *
 * Paths and messages are byte strings, and times are in seconds since the epoch unless a field says otherwise.
 */

/** A block is sent once it has this many bytes, and a file is read in pieces of this size. */
export const blockBytes = 2 ** 18;

/** Exec has no backpressure on its output, so a pod sends only this many blocks that the CLI has not acknowledged. */
export const blocksAhead = 128;

/** A side that waits for the other gives up after this long a silence. */
export const silenceMs = 120_000;

/** `crc` is the CRC-32 of the bytes. */
export interface Block {
  type: "block";
  crc: number;
  bytes: Uint8Array;
}

/** A file that `get` or `sum` is to read. `sum` reads its first `size` bytes. */
export interface WantedFile {
  path: string;
  size?: number;
}

export type ToPod =
  | Block
  | { type: "end" }
  /** Acknowledges a block. Where the pod sends none, it shows that the CLI is still there. */
  | { type: "ack" }
  /** The next few files. An empty list is the last. */
  | { type: "wanted"; files: WantedFile[] }
  /** Lets the command exit. Kubernetes drops the output that is still on its way when a command does. */
  | { type: "done" };

export type FromPod =
  /** Asks for the CLI's stream, or for the next few wanted files. */
  | { type: "send" }
  | Block
  /** The command has succeeded. */
  | { type: "end" }
  /** Another try would fare no better. If `isPodFailing` is set, the pod ends, and reports the cause itself. */
  | { type: "failed"; message: string; isPodFailing?: boolean };

/** A file's content is in the `data` messages that follow it. */
export type FileMessage =
  { type: "file"; path: string; mode: number; modifiedAt: number } | { type: "data"; bytes: Uint8Array };

export type ArchiveMessage =
  | FileMessage
  | { type: "folder"; path: string; mode: number; modifiedAt: number }
  | { type: "link"; path: string; target: string; modifiedAt: number }
  /** The user has allowed these files to replace newer ones, at this time. */
  | { type: "overwrite"; at: number };

/** Why a file has no copy, or one that may be wrong. Only the copy of one that has `changed` may still prove true. */
export interface Doubt {
  type: "doubt";
  path: string;
  cause: "changed" | "shrank" | "vanished" | "unreadable";
  message?: string;
}

export type DownloadMessage = FileMessage | Doubt;

/** The SHA-256 of a file's start, in hexadecimal. A file that cannot be read has no such message. */
export interface Digest {
  type: "digest";
  path: string;
  sha256: string;
}

/** Whether a path is a folder, and the first few names in it. */
export interface Glance {
  type: "glance";
  isFolder: boolean;
  names: string[];
}

/** For a link, the figures are those of what it points to. */
export interface ListedEntry {
  type: "entry";
  /** The folder in which a relative path starts, with no link in it. */
  folder: string;
  path: string;
  /**
   * A `link` points to its `target`, in the same matched folder. A `missing` link is named by a pattern, and points to
   * nothing. An `astray` link is in a matched folder, and points to nothing or to a folder above itself.
   */
  kind: "file" | "folder" | "link" | "missing" | "astray" | "other";
  target?: string;
  /** Whether it is a folder, or a link to one. */
  isFolder: boolean;
  /** The position of the pattern that matches it, or a folder that holds it. */
  pattern?: number;
  size: number;
  inode: string;
  /** These have nine decimals, which a number cannot hold. */
  modifiedAt: string;
  changedAt: string;
}

/** A listing has what the patterns match now, what was uploaded as it arrived, and what matched before the work. */
export type ListingPart = "matches" | "uploaded" | "before";

export type ListingMessage =
  | { type: "part"; part: ListingPart }
  | ListedEntry
  /** Something could not be looked into. */
  | { type: "problem"; path: string; message: string };

/**
 * Asks the lead's agent, through the command `request`, about its wait for the download. `await` is answered once that wait has
 * begun, and each `ack` then renews a lease that prolongs it. `see` notes that the user has all that the patterns
 * match, and `release` lets the pods go.
 */
export interface ResultsRequest {
  type: "results";
  action: "ask" | "await" | "see" | "release";
}

export interface ResultsWait {
  /** In milliseconds since the epoch. */
  since: number;
  until?: number;
  /** Whether a download has taken what matched, and has said that some pattern matched nothing. */
  isSeen: boolean;
  /** How the work has failed, if it has. */
  failure?: { exitCode?: number; message?: string };
}

export interface ResultsAnswer {
  type: "results";
  /** It is unset unless the results wait. */
  wait?: ResultsWait;
}
