import type { ToPod } from "./files.ts";

/**
 * Standard input. A `file` is stored in every pod before the work, as the upload is. A `stream` goes from the CLI to the
 * lead while the work runs, and from there to the pod of task 0. An `unsent` input exists, but nobody will send it.
 */
export const stdinKinds = ["file", "stream", "unsent"] as const;

export type StdinKind = (typeof stdinKinds)[number];

/** The CLI offers the stream to the lead's agent, through the command `request`. It takes the place of any earlier sender. */
export interface StreamRequest {
  type: "stream";
}

/** Why the CLI will send no more. */
export type CutCause = "stopped" | "unreadable" | "spent";

export type StreamMessage = ToPod | { type: "cut"; cause: CutCause };

/** The lead has the stream up to `received`, and has room for it up to `limit`. */
export interface StreamRoom {
  type: "room";
  received: number;
  limit: number;
}

/** How much of a stream's start is kept, for a later attempt and for a later lead. */
export const keptBytes = 4 * 2 ** 20;

const pageBytes = 2 ** 16;

/** Holds the start of a stream, and the part of the rest that has not been released. */
export class StreamBuffer {
  size = 0;
  hasEnded = false;
  readonly #pages = new Map<number, Uint8Array>();
  #firstUnreleased = keptBytes / pageBytes;

  add(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; ) {
      const [number, offset] = [Math.floor(this.size / pageBytes), this.size % pageBytes];
      const part = bytes.subarray(at, at + pageBytes - offset);
      if (offset === 0) this.#pages.set(number, new Uint8Array(pageBytes));
      this.#pages.get(number)!.set(part, offset);
      at += part.length;
      this.size += part.length;
    }
  }

  /** Some of the bytes from this offset on, unless they have not come or have been released. */
  read(offset: number): Uint8Array | undefined {
    if (offset >= this.size) return undefined;
    const start = offset - (offset % pageBytes);
    return this.#pages.get(start / pageBytes)?.subarray(offset - start, this.size - start);
  }

  isReleased(offset: number): boolean {
    return offset < this.size && !this.read(offset);
  }

  isEnd(offset: number): boolean {
    return this.hasEnded && offset === this.size;
  }

  /** Gives up the bytes before this offset, but for the start. */
  release(offset: number): void {
    while ((this.#firstUnreleased + 1) * pageBytes <= Math.min(offset, this.size))
      this.#pages.delete(this.#firstUnreleased++);
  }
}
