import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

/**
 * The young generation doubles until it is past this size. A smaller size costs much more CPU, and a larger size saves
 * no more.
 */
const youngBytes = 7 * 2 ** 20;

/**
 * Keeps a long-lived process small. V8 lets the heap grow to several times its live size, and a burst of work leaves
 * the process that large. Loading the program is the first such burst, so call this function before importing the
 * program.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=30");
  // The young generation's limit can be set only before Node starts, but its growth can be stopped at any time.
  setFlagsFromString("--semi-space-growth-factor=1");
  new PerformanceObserver(() => {
    const { space_size } = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space")!;
    setFlagsFromString(`--semi-space-growth-factor=${space_size < youngBytes ? 2 : 1}`);
  }).observe({ type: "gc" });
}
