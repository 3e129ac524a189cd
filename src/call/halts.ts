import type { Interest } from "../runtime/lookout.ts";

/** The Call cannot go on, and fails with this message. */
export class Refusal extends Error {}

/** The Call cannot go on yet. A change to the interests, or the passing of the delay, may end that. */
export class Wait extends Error {
  constructor(
    message: string,
    readonly until: { interests?: Interest[]; delayMs?: number },
  ) {
    super(message);
  }
}
