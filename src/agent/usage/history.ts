import { mostIntervals } from "../../protocol/usage-report.ts";

/** One pod's CPU and memory over time, in a fixed room. Times are counted in intervals, from the start of the first. */
export class History {
  /** For each interval: the CPU time used in it, how much of it the readings cover, and the most memory. */
  readonly #cpuMs = new Float32Array(mostIntervals);
  readonly #covered = new Float32Array(mostIntervals);
  readonly #bytes = new Float32Array(mostIntervals);

  /** Spreads a reading evenly over the time since the one before. */
  add(from: number, to: number, cpuMs: number, bytes: number): void {
    for (let at = Math.max(0, Math.floor(from)); at < to && at < mostIntervals; at++) {
      const overlap = Math.min(to, at + 1) - Math.max(from, at);
      this.#cpuMs[at]! += to > from ? (cpuMs * overlap) / (to - from) : 0;
      this.#covered[at]! += overlap;
      // A reading comes a moment after its interval has ended, and says nothing of the next one's memory.
      if (overlap > 0.25 || at === Math.floor(from)) this.#bytes[at] = Math.max(this.#bytes[at]!, bytes);
    }
  }

  /** Makes each interval twice as long. */
  coarsen(): void {
    for (const values of [this.#cpuMs, this.#covered, this.#bytes]) {
      for (let at = 0; at < mostIntervals; at++) {
        const [first = 0, second = 0] = [values[2 * at], values[2 * at + 1]];
        const sum = values === this.#covered ? (first + second) / 2 : first + second;
        values[at] = values === this.#bytes ? Math.max(first, second) : sum;
      }
    }
  }

  /** An interval that the readings barely touch has no value, since the kernel counts CPU time in ticks. */
  series(intervalMs: number): { millicores: number[]; bytes: number[] } {
    const isKnown = (at: number): boolean => this.#covered[at]! > (at === 0 ? 0 : 0.25);
    const length = this.#covered.findLastIndex((_, at) => isKnown(at)) + 1;
    const valuesOf = (value: (at: number) => number): number[] =>
      Array.from({ length }, (_, at) => (isKnown(at) ? value(at) : Number.NaN));
    const bytes = valuesOf((at) => this.#bytes[at]!);
    if (length > 0) bytes[length - 1] = Math.max(bytes[length - 1]!, this.#bytes[length] ?? 0);
    return {
      millicores: valuesOf((at) => (1000 * this.#cpuMs[at]!) / (this.#covered[at]! * intervalMs)),
      bytes,
    };
  }
}
