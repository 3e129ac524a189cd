import type { Clash } from "../decide/ledger.ts";

/**
 * The steps of a launcher script share the working directory. In each pod a process of its own, the *sharer*, does the
 * work on the files. The pods' agents only tell the lead's sharer when to act, and carry the sharers' messages.
 *
 *   the lead's agent ── orders ──▶ the lead's sharer ◀══ a channel each, over the link ══▶ a worker's sharer
 */

/** What is shared. Paths start in `root`. */
export interface Scope {
  root: string;
  /** The folders whose content is not shared, since the image has too many files there. */
  leftOut: string[];
  /** A pattern for the absolute paths of the folders that a launcher makes for its own use. */
  scratch?: string;
}

/** One exchange with some workers, by rank. Its parts are carried out in this order. */
export interface Exchange {
  type: "exchange";
  /** Set before the first attempt, to have the lead note what its working directory holds. */
  start?: Omit<Scope, "leftOut"> & { podStartedAt: number };
  /** The workers that take part from now on, each with the number of its channel. */
  admit: [rank: number, channel: number][];
  /** The workers whose changes the lead takes, and those that it gives its own. */
  take: number[];
  give: number[];
}

export interface ExchangeResult {
  type: "exchanged";
  clashes: Clash[];
  warnings: string[];
  /** Set if it has turned out that nothing can be shared, or that nothing need be. */
  isOff: boolean;
}

/** A sharer asks its agent for a channel. The lead's sharer names it, and a worker's takes the next that the lead opens. */
export interface ChannelRequest {
  type: "sharing-channel";
  channel?: number;
}

/** What the sharers say to each other. A list travels in `items` messages, before the message that it belongs to. */
export type SharerMessage =
  | { type: "items"; items: unknown[] }
  /** `marker` is a file that the lead has just made. A worker that sees it has the lead's file system already. */
  | { type: "admit"; scope: Scope; marker?: string }
  /** Its list has the paths that earlier attempts have changed in the worker. */
  | { type: "admitted"; seesMarker: boolean; problem?: string }
  /** The lead asks for the worker's changes, which are the list of `changes`. */
  | { type: "look" | "changes" }
  /** Its list has the changes that the worker is to make. The list of `given` has the paths that it has held back. */
  | { type: "give" }
  | { type: "given"; denied?: string }
  /** Its list has the paths of the worker's changes that the lead has dealt with. */
  | { type: "settle" | "settled" }
  /** Its list has the paths of files. The content of each comes in pieces, and then its end. */
  | { type: "want" }
  | { type: "piece"; bytes: Uint8Array }
  | { type: "file-end"; isWhole: boolean };

/** What the agents say to each other about their sharers. */
export type SharingMessage =
  /** `bytes` are the frame of a sharer's message. */
  | { type: "sharing-frame"; channel: number; bytes: Uint8Array }
  /** The worker's sharer has ended. */
  | { type: "sharing-failed"; message: string };
