import { expect, it } from "vitest";
import { Footprint } from "./footprint.ts";

/** Each sample is [needed, page cache, the group's peak, mapped files], above a pod that held 10 before the work. */
function footprintOf(samples, processes) {
  const footprint = new Footprint({ needed: 10, charged: 10, chargedPeak: 10, mappedFiles: 0 });
  for (const [needed, cache, peak, mappedFiles = 0] of samples)
    footprint.addSample({
      needed: 10 + needed,
      charged: 10 + needed + cache,
      chargedPeak: peak && 10 + peak,
      mappedFiles,
    });
  for (const [peak, width = 1] of processes) footprint.addProcess(peak, width);
  return footprint;
}

// biome-ignore format: One case a line.
it.each([
  ["memory that a sample saw", [[300, 0, 300]], [], 300],
  ["a spike between two samples", [[5, 0, 5], [5, 0, 300]], [[300]], 300],
  ["a spike of four tasks at once", [[5, 0, 5], [5, 0, 400]], [[100, 4]], 400],
  ["spikes of four tasks in turn", [[5, 0, 5], [5, 0, 100]], [[100, 4]], 100],
  ["a spike below an earlier peak of the page cache", [[5, 900, 905], [5, 600, 905]], [[300]], 300],
  ["a spike of a task that another program reaps", [[5, 0, 5], [5, 0, 300]], [[undefined]], 300],
  ["a spike on a kernel that keeps no peak", [[5, 0, 0]], [[300]], 300],
  ["no file that stays", [[5, 0, 5], [5, 800, 805]], [[5]], 5],
  ["no file that is removed before a sample", [[5, 0, 5], [5, 0, 805]], [[5]], 5],
  ["no file that is mapped", [[5, 800, 805, 800]], [[805]], 5],
  ["no library twice that many tasks share", [[64, 900, 964]], [[20, 64]], 64],
])("the peak counts %s", (_, samples, processes, peak) => {
  expect(footprintOf(samples, processes).peak).toBe(peak);
});

it("each reading has the highest sample since the one before, and no spike from another time", () => {
  const footprint = footprintOf([[50, 0, 50]], []);
  const next = (needed) => {
    footprint.addSample({ needed: 10 + needed, charged: 10 + needed, chargedPeak: 310, mappedFiles: 0 });
    return footprint.takeRecent();
  };
  expect([next(20), next(20)]).toEqual([50, 20]);
  footprint.addProcess(300, 1);
  expect([next(5), footprint.peak]).toEqual([5, 300]);
});

it("knows the most that the pod held before the work, without the page cache", () => {
  expect(new Footprint({ needed: 10, charged: 510, chargedPeak: 800, mappedFiles: 0 }).earlierPeak).toBe(300);
});
