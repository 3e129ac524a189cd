import type { Finding, Judge } from "./judge.ts";

/** How long the end of a stall waits for the tasks to be examined. */
const longestExaminationMs = 12_000;

/**
 * Finds that an attempt has printed nothing for `stallTimeoutSeconds`. Its tasks are examined before they are stopped,
 * since only then can their states show the cause. What they print meanwhile does not save the attempt, because a
 * debugger may have prompted it.
 */
export class StallWatch {
  #foundAt: number | undefined;

  constructor(
    private readonly judge: Judge,
    private readonly seconds = Infinity,
  ) {}

  /** Whether nothing else has ended the attempt. Once every task has ended, only their last output is still on its way. */
  get isOpen(): boolean {
    return this.judge.phase === "running" && !this.judge.evidence.hasEveryEnding;
  }

  /** Returns whether the examination must begin now. */
  begins(now: number): boolean {
    const isSilent = now > this.judge.activeAt + this.seconds * 1000;
    if (!isSilent || this.#foundAt !== undefined || !this.isOpen) return false;
    this.#foundAt = now;
    return true;
  }

  isOverdue(now: number): boolean {
    return now > (this.#foundAt ?? Infinity) + longestExaminationMs;
  }

  /** The stall, if one was found and still stands. `note` is what the examination says of the tasks. */
  findingWith(note?: string): Finding | undefined {
    return this.#foundAt !== undefined && this.isOpen
      ? { type: "stall", seconds: this.seconds, note }
      : undefined;
  }
}
