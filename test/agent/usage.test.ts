import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { parseReport } from "../../src/protocol/report.ts";
import { localCluster, runPod, startPod } from "../support/local-pod.ts";
import { callOnHost, scratchFolder } from "../support/on-host.ts";

/** Here the agent counts the control group of the tests, so only the cluster tests check its amounts. */

function folderWith(files) {
  const root = scratchFolder();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  }
  return root;
}

const version2 = (folder) => ({
  "cgroup.controllers": "cpu memory\n",
  [`${folder}cpu.stat`]: "usage_usec 7000\nuser_usec 1\nnr_throttled 9\nthrottled_usec 2000\n",
  [`${folder}memory.stat`]: "anon 100\nfile 5000\nshmem 20\nfile_mapped 40\nanon_thp 3\ninactive_anon 7\n",
  [`${folder}memory.current`]: "5200\n",
  [`${folder}memory.peak`]: "6000\n",
  [`${folder}memory.events`]: "oom 4\noom_kill 2\noom_group_kill 0\n",
});

const version1 = {
  "cpuacct/cpuacct.usage": "7000000\n",
  "cpu/cpu.stat": "nr_throttled 9\nthrottled_time 2000000\n",
  "memory/memory.stat":
    "rss 1\ntotal_cache 5000\ntotal_rss 100\ntotal_rss_huge 3\ntotal_shmem 20\ntotal_mapped_file 40\n",
  "memory/memory.usage_in_bytes": "5200\n",
  "memory/memory.max_usage_in_bytes": "6000\n",
  "memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n",
};

it("reads the same counts under cgroup v1, under v2, and in a privileged container that sees the node's groups", async () => {
  const privileged = { ...version2("pods/cri:a/"), "cpu.stat": "usage_usec 999999\n" };
  const readings = await callOnHost("readCgroup", [
    [folderWith(version1), "4:memory:/pods/a\n2:cpu,cpuacct:/pods/a\n0::/\n"],
    [folderWith(version2("")), "0::/\n"],
    [folderWith(privileged), "0::/pods/cri:a\n"],
    [folderWith({}), ""],
  ]);
  const counts = {
    usedMs: 7,
    throttledMs: 2,
    needed: 120,
    charged: 5200,
    chargedPeak: 6000,
    mappedFiles: 40,
    kills: 2,
  };
  expect(readings).toEqual([counts, counts, counts, "hidden"]);
});

/** The work lasts until the stand-in for `nvidia-smi` has been asked twice, so its first answer has been taken. */
function withGpus(answer) {
  const folder = folderWith({
    "nvidia-smi": `#!/bin/sh\n[ -e "$0.1" ] && : >"$0.2"; : >"$0.1"\nprintf '${answer}'`,
  });
  const command = `sh -c 'until [ -e ${folder}/nvidia-smi.2 ]; do sleep 0.05; done'`;
  return runPod({ command }, { env: { PATH: `${folder}:${process.env.PATH}` } });
}

it("reports the GPUs that nvidia-smi shows, without what they do not tell", async () => {
  const ends = await Promise.all([
    withGpus("90, 1000\\n30, 3000\\n"),
    withGpus("[N/A], [Insufficient Permissions]\\n"),
  ]);
  expect(ends.map(({ report }) => report.gpuUse)).toEqual([
    { count: 2, percent: 60, peakMemoryBytes: 3000 * 2 ** 20 },
    { count: 1 },
  ]);
});

it("a failure has the figures of every pod and attempt, without the hooks' time", async () => {
  const commands = { pre: "sleep 0.2; date +%s%3N >hooked", post: "date +%s%3N >posted" };
  const start = await localCluster(
    { command: "sh -c 'sleep 0.1; exit 3'", commands },
    { tasks: 2, retries: 1 },
  );
  const [lead] = [start(0), start(1)];
  const { usage, attemptTimes, podTotals } = (await lead.done).report;
  expect([usage.podCount, podTotals.length, attemptTimes.map(({ number }) => number)]).toEqual([
    2,
    2,
    [1, 2],
  ]);
  const [first, second] = attemptTimes;
  // The agent's clock and the shell's are read at different moments, and each is rounded.
  expect(first.startedAt + 50).toBeGreaterThan(Number(lead.read("hooked")));
  expect(second.startedAt + second.workMs - 50).toBeLessThan(Number(lead.read("posted")));
  expect(second.workMs).toBeGreaterThanOrEqual(100);
});

it("a lead that is killed with its whole container leaves its figures so far", async () => {
  const pod = startPod({ command: "sleep 600" });
  await expect.poll(() => parseReport(pod.read("report")).usage, { timeout: 20_000 }).toBeDefined();
  pod.kill();
  expect((await pod.done).report).toMatchObject({ attempts: 1, usage: { podCount: 1 } });
});
