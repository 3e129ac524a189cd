import type { Dependency } from "../../../controller/dependency-watch.ts";

/** The Call cannot go on, and fails with this message. */
export class TerminalError extends Error {}

/** The Call cannot go on yet. A change to the interests, or the passing of the delay, may end that. */
export class WaitError extends Error {
  constructor(
    message: string,
    readonly until: { dependencies?: Dependency[]; delayMs?: number },
  ) {
    super(message);
  }
}
