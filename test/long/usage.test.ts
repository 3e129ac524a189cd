import { expect } from "vitest";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { clusterTest } from "../support/fixtures.ts";
import { expectCostOf, timedTask } from "../support/known-cost.ts";
import { runScript } from "../support/slurm-mpi.ts";
import { images } from "../support/specs.ts";

clusterTest(
  "submit ends with what the work used, its throttling, and the flags for next time",
  async ({ bare: site }) => {
    // The work goes on until the limit has held it back for two seconds, which on a busy machine takes longer.
    const script = `until awk '/^throttled_time/ { exit $2 < 2e9 } /^throttled_usec/ { exit $2 < 2e6 }' $(ls /sys/fs/cgroup/{,cpu/}cpu.stat 2>/dev/null)
    do :; done`;
    const { code, stderr } = await site.submit("--cpus 100m --memory 4Gi", "bash", "-c", script).done;
    const line =
      /^muster: used 0\.\d+ of 0\.1 CPUs and [\d.]+ MiB of 4\.0 GiB for [\d.]+s; the CPU limit throttled it by \d+%; next time: --cpus 1 --memory 128Mi$/m;
    expect([code, stderr]).toEqual([0, expect.stringMatching(line)]);
    const described = await site.atDesk("status", "c").done;
    expect(described.stdout).toContain(line.exec(stderr)[0].replace("muster: ", ""));
  },
);

clusterTest("a Slurm job's CPU time and peak memory are those that GNU time measures", async ({ site }) => {
  const { output } = await runScript(site, images.mpi, `#!/bin/bash\n#SBATCH -N 2\nsrun ${timedTask}\n`);
  const [{ status }] = await site.list(miniClusters);
  expectCostOf(status.usage, output);
});
