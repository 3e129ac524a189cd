import { describe, expect } from "vitest";
import { runtimes } from "../../support/fixtures.ts";
import { running } from "../../support/script.ts";

/** A task writes a file, which is page cache and no need. It then holds 120 MiB for a moment, and computes. */
const script = `exec /usr/bin/time -f '%U %S %M' -ao measured perl -e '
  open my $file, ">", "/tmp/cache"; print $file "x" x 2**20 for 1..160; close $file;
  { my $block; vec($block, 120 * 2**20, 8) = 1; undef $block }
  1 until (times)[0] + (times)[1] > 1.5'`;

describe.concurrent.each(runtimes)("under %s", (_, spec, test) => {
  test("CPU time and peak memory are those that GNU time measures, to a tenth", async ({ site }) => {
    const { usage } = await site.complete(spec(running(site, script), { size: 2, tasks: 2 }));
    const tasks = site.lines("measured").map((line) => line.split(" ").map(Number));
    const cpuSeconds = tasks.reduce((sum, [user, system]) => sum + user + system, 0);
    const peakBytes = Math.max(...tasks.map(([, , kibibytes]) => kibibytes * 1024));
    expect([tasks.length, usage.pods.length]).toEqual([2, 2]);
    expect(Math.abs(usage.cpuSeconds / cpuSeconds - 1)).toBeLessThan(0.1);
    expect(Math.abs(usage.peakMemoryBytes / peakBytes - 1)).toBeLessThan(0.1);
  });
});
