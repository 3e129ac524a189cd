import type { MemoryCounts } from "../system/cgroup.ts";

/**
 * Works out the most memory that the work has held in one pod. No single count tells that. Samples miss a short spike, the
 * peak of the control group includes the page cache, and the peak of a process says nothing of the others. So the
 * result is the highest of three figures, each of which the work has surely reached:
 *
 * - the highest sample;
 * - the peak of its largest process, without mapped files;
 * - a rise of the group's peak, without the page cache, as far as the processes' own peaks can explain it. A file that is
 *   written and removed between two samples also raises the group's peak.
 */
export class Footprint {
  /** What the pod held before the work: the agent, a launcher or broker, and what the hooks have left. */
  readonly overhead: number;
  /** The most that the pod had held by then, as for a hook that compiles a program. */
  readonly earlierPeak: number;
  readonly #mappedBefore: number;
  #last: MemoryCounts;
  #highestSample = 0;
  #highestRise = 0;
  #mostMapped = 0;
  #largestProcess = 0;
  /** The most that the processes which have ended can have held together. */
  #ceiling = 0;
  #recent = 0;

  constructor(before: MemoryCounts) {
    [this.overhead, this.#mappedBefore, this.#last] = [before.needed, before.mappedFiles, before];
    this.earlierPeak = before.needed + Math.max(0, before.chargedPeak - before.charged);
  }

  get peak(): number {
    const largest = Math.min(this.#largestProcess - this.#mostMapped, this.#last.chargedPeak || Infinity);
    return Math.max(this.#highestSample, largest, Math.min(this.#highestRise, this.#ceiling));
  }

  addSample(counts: MemoryCounts): void {
    const last = this.#last;
    if (counts.chargedPeak > last.chargedPeak) {
      const cache = Math.max(last.charged - last.needed, counts.charged - counts.needed);
      this.#highestRise = Math.max(this.#highestRise, counts.chargedPeak - cache - this.overhead);
    }
    this.#recent = Math.max(this.#recent, counts.needed - this.overhead);
    this.#highestSample = Math.max(this.#highestSample, this.#recent);
    this.#mostMapped = Math.max(this.#mostMapped, counts.mappedFiles - this.#mappedBefore);
    this.#last = counts;
  }

  /**
   * Takes the peak of a process that has ended, or of its largest descendant, and the number of such processes that may
   * have run at once. The peak is unset if another program has reaped the process.
   */
  addProcess(peak: number | undefined, width: number): void {
    this.#largestProcess = Math.max(this.#largestProcess, peak ?? 0);
    this.#ceiling = Math.max(this.#ceiling, (peak ?? Infinity) * width);
  }

  /** The highest sample since the last call. A spike that only `peak` knows of has no time, so it is not in here. */
  takeRecent(): number {
    const recent = this.#recent;
    this.#recent = 0;
    return recent;
  }
}
