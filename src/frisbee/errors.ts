import { BlockedError } from "../controller/blocked.ts";
import type { Dependency } from "../controller/dependency-watch.ts";

/** The object cannot go on, and fails with this message. */
export class TerminalError extends Error {}

/** The object fails because of one field of its spec. */
export class FieldError extends TerminalError {
  constructor(field: string, problem: string, options?: ErrorOptions) {
    super(`${field}: ${problem}`, options);
  }
}

/** The object cannot go on yet. It is tried again when one of the dependencies changes, or after the delay. */
export class WaitError extends Error {
  constructor(
    message: string,
    readonly until: { dependencies?: Dependency[]; delayMs?: number },
  ) {
    super(message);
  }
}

/** The time at which a wait's delay is over, if it has a delay. */
export function timeAfter(wait: { delayMs?: number } | undefined, now: number): number | undefined {
  return wait?.delayMs === undefined ? undefined : now + wait.delayMs;
}

/**
 * Converts a `BlockedError` from creating a child into a `WaitError`. It throws a `TerminalError` if the
 * error is final, and rethrows any other error.
 */
export function toWaitError(error: unknown): WaitError {
  if (!(error instanceof BlockedError)) throw error;
  if (error.isFinal) throw new TerminalError(error.message, { cause: error });
  const dependency = error.conflict?.dependency;
  return new WaitError(error.message, dependency ? { dependencies: [dependency] } : { delayMs: 10_000 });
}
