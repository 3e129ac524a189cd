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
    const script = `held() {
      awk '/^throttled_time/ { print int($2 / 1e6) } /^throttled_usec/ { print int($2 / 1e3) }' $(ls /sys/fs/cgroup/{,cpu/}cpu.stat 2>/dev/null)
    }
    before=$(held); until (( $(held) > before + 2000 )); do :; done`;
    // The memory of the hook counts towards the advice.
    const hook = "dd if=/dev/zero of=/dev/null bs=150M count=1";
    const flags = ["--name=c", "--image", images.mpi, "--cpus=100m", "--memory=4Gi", "--pre", hook];
    const { code, stderr } = await site.atDesk("submit", ...flags, "--", "bash", "-c", script).done;
    const line =
      /^muster: used 0\.\d+ of 0\.1 CPUs \(average\) and [\d.]+ MiB of 4\.0 GiB \(peak\) for [\d.]+s; the CPU limit throttled it by \d+%; next time: --cpus 1 --memory (256|320|384)Mi$/m;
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
