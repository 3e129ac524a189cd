import type { Pod } from "../pod.ts";

/** The lead's wait for the results to be downloaded. The Job removes the workers only once the lead has exited. */
export class Results {
  /** Until when the pods wait, if they do. */
  waitingUntil: number | undefined;

  constructor(private readonly pod: Pod) {}

  async awaitDownload(_isToldToStop: () => boolean): Promise<void> {
    await Promise.resolve(this.pod);
  }
}
