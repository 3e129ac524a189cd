import { GCProfiler, getHeapStatistics } from "node:v8";
import type { Settings } from "../benchmark.ts";
import { inputs } from "../growth/inputs.ts";

interface Cost {
  cpuMs: number;
  /** All that was allocated on the heap. It bounds the peak, and does not depend on when garbage is collected. */
  bytes: number;
}

/** The mean cost of `work` over this many runs. */
function costOf(work: () => unknown, runs: number): Cost {
  const profiler = new GCProfiler();
  profiler.start();
  const heapBefore = getHeapStatistics().used_heap_size;
  const cpuBefore = process.cpuUsage();
  for (let run = 0; run < runs; run++) work();
  const { user, system } = process.cpuUsage(cpuBefore);
  let bytes = getHeapStatistics().used_heap_size - heapBefore;
  for (const { beforeGC, afterGC } of profiler.stop().statistics)
    bytes += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  return { cpuMs: (user + system) / 1000 / runs, bytes: bytes / runs };
}

/** Measures by what factor CPU and memory grow when an input is ten times as large. It needs no cluster. */
export function growth({ rounds, record }: Settings): Promise<void> {
  for (const { name, size, prepare } of inputs) {
    const [small, large] = [prepare(size), prepare(10 * size)];
    // The first pass lets the compiler warm up. The second shows how many runs take long enough to measure.
    costOf(large, 1);
    const runs = Math.ceil(200 / costOf(large, 1).cpuMs);
    for (let round = 0; round < rounds; round++) {
      const [less, more] = [costOf(small, 10 * runs), costOf(large, runs)];
      record("CPU for the larger input", name, more.cpuMs);
      record("CPU at ten times the input", name, more.cpuMs / less.cpuMs);
      record("memory at ten times the input", name, more.bytes / less.bytes);
    }
  }
  return Promise.resolve();
}
