import { expect } from "vitest";

/** A task writes a file, which is page cache and no need. It then holds 120 MiB for a moment, and computes. GNU time prints its cost. */
export const timedTask = `/usr/bin/time -f 'measured %U %S %M' perl -e '
  open my $file, ">", "/tmp/cache"; print $file "x" x 2**20 for 1..160; close $file;
  { my $block; vec($block, 120 * 2**20, 8) = 1; undef $block }
  1 until (times)[0] + (times)[1] > 1.5'`;

/** Checks the usage of two pods, which each ran that task once, against what the tasks printed. */
export function expectCostOf(usage, output) {
  const tasks = [...output.matchAll(/measured (\S+) (\S+) (\d+)/g)].map((match) =>
    match.slice(1).map(Number),
  );
  const cpuSeconds = tasks.reduce((sum, [user, system]) => sum + user + system, 0);
  const peakBytes = Math.max(...tasks.map(([, , kibibytes]) => kibibytes * 1024));
  expect([tasks.length, usage.pods.length]).toEqual([2, 2]);
  expect(Math.abs(usage.cpuSeconds / cpuSeconds - 1)).toBeLessThan(0.1);
  expect(Math.abs(usage.peakMemoryBytes / peakBytes - 1)).toBeLessThan(0.1);
}
