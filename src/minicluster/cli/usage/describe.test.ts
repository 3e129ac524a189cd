import { expect, it } from "vitest";
import { describeUsage } from "./describe.ts";

const mebibyte = 2 ** 20;

function lineOf(limits, { mebibytes = 1000, ...usage }, status = {}, spec = {}) {
  return describeUsage({
    metadata: { name: "c", namespace: "n" },
    spec: {
      runtime: "plain",
      size: 1,
      containers: [{ image: "app", command: "run", resources: { limits } }],
      ...spec,
    },
    status: {
      phase: "Succeeded",
      ...status,
      usage: {
        workSeconds: 60,
        cpuSeconds: 0,
        busiestCores: 1.9,
        peakMemoryBytes: mebibytes * mebibyte,
        ...usage,
      },
    },
  });
}

const usual = { cpu: "2", memory: "2Gi" };
const failed = { phase: "Failed", reason: "WorkloadFailed" };

it("says what was used of what was asked for, and gives no advice when they are close", () => {
  expect(lineOf(usual, {})).toBe("used 1.9 of 2 CPUs (average) and 1000.0 MiB of 2.0 GiB (peak) for 60.0s");
});

// biome-ignore format: One case a line.
it.each([
  ["far too much of both", { cpu: "16", memory: "64Gi" }, {}, {}, "--cpus 2 --memory 1536Mi"],
  ["room for the runtime too", { memory: "64Gi", cpu: "2" }, { overheadMemoryBytes: 500 * mebibyte }, {}, "--memory 2Gi"],
  ["nothing at all", undefined, {}, {}, "--cpus 2 --memory 1536Mi"],
  ["nothing, for small work", undefined, { mebibytes: 5, busiestCores: 1 }, {}, undefined],
  ["barely enough memory", usual, { mebibytes: 2000 }, {}, "--memory 3Gi"],
  ["too little memory", usual, { mebibytes: 1500 }, { ...failed, reason: "OutOfMemory" }, "--memory 4Gi"],
  ["too little CPU", usual, { busiestCores: 2, throttledPercent: 50 }, {}, "--cpus 4"],
  ["too little CPU for a thread on each core of the node", usual, { busiestCores: 2, throttledPercent: 98 }, {}, "--cpus 8"],
  ["what a hook needed before it", { cpu: "2", memory: "64Gi" }, { setupMemoryBytes: 3000 * mebibyte }, {}, "--memory 4Gi"],
  ["the CPUs of its bursts", { cpu: "8", memory: "2Gi" }, { pods: [{ cpu: "0.1 7.8 - 0.1" }] }, {}, undefined],
  ["too little CPU only to start", usual, { busiestCores: 0.1, throttledPercent: 60 }, {}, "--cpus 1"],
  ["too little CPU to end in time", usual, { throttledPercent: 50 }, { ...failed, reason: "DeadlineExceeded" }, "--cpus 4"],
  ["too little CPU, and failed for another cause", usual, { throttledPercent: 50 }, failed, undefined],
  ["much, for work that failed early", { cpu: "16", memory: "64Gi" }, {}, failed, undefined],
])("advises on work that asked for %s", (_, limits, usage, status, flags) => {
  expect(lineOf(limits, usage, status).split("; next time: ")[1]).toBe(flags);
});

it("never advises fewer CPUs than a pod has tasks, nor less memory than a post hook may need", () => {
  const resources = { limits: { cpu: "16", memory: "64Gi" } };
  const containers = [{ image: "app", command: "run", commands: { post: "tar c ." }, resources }];
  expect(lineOf({}, { busiestCores: 0.1 }, {}, { size: 2, tasks: 8, containers })).toMatch(
    /next time: --cpus 4$/,
  );
});

it("a job of Slurm's is advised in the options of sbatch", () => {
  const flagsFor = (tasks, cpusPerTask) => {
    const containers = [
      {
        image: "app",
        launcher: true,
        commands: { rawScript: "srun a" },
        resources: { limits: { cpu: "16", memory: "64Gi" } },
      },
    ];
    const spec = { runtime: "slurm", tasks, containers, slurm: { jobId: 1, cpusPerTask } };
    return lineOf({}, { busiestCores: 4 }, {}, spec).split("; next time: ")[1];
  };
  expect([flagsFor(2, 8), flagsFor(16, 1)]).toEqual(["--cpus-per-task=2 --mem=1536M", "--mem=1536M"]);
});

it("names throttling and GPUs, but not the little throttling of work that just fills its limit", () => {
  const gpu = { count: 2, percent: 35, peakMemoryBytes: 2 ** 33 };
  expect(lineOf(usual, { gpu, throttledPercent: 50, podCount: 2 })).toContain(
    "per pod for 60.0s; 2 GPUs 35% busy with up to 8.0 GiB in use; the CPU limit throttled it by 50%;",
  );
  expect(lineOf(usual, { throttledPercent: 4 })).not.toContain("throttled");
});
