import { quantityValue } from "../../../schema/fields.ts";
import { parseSpec } from "../../../schema/parse-spec.ts";
import { byteSize, counted } from "../../../terminal/meter.ts";
import { duration, printStderr } from "../../../terminal/terminal.ts";
import { type StoredMiniCluster, spec as specSchema } from "../../api/minicluster.ts";
import { isFinal } from "../../api/status.ts";
import type { Usage } from "../../api/usage.ts";
import { resourcesOf } from "../../plan/limits.ts";
import { type Plan, planFor } from "../../plan/plan.ts";
import { type Advice, type Asked, adviceFor, isThrottled, mebibyte } from "./advice.ts";

/** What each pod asked for: its request, or else its limit. */
export function askedBy(plan: Plan): Asked {
  const { requests, limits } = resourcesOf(plan);
  const amountOf = (quantity?: string): number | undefined => quantityValue(quantity ?? 0) || undefined;
  const { spec, size, main } = plan;
  return {
    tasks: spec.slurm?.tasksPerNode ?? Math.max(1, Math.ceil(spec.tasks / size)),
    hasPostHook: !!main.commands?.post,
    cores: amountOf(requests?.cpu ?? limits?.cpu),
    bytes: amountOf(requests?.memory ?? limits?.memory),
    limitCores: amountOf(limits?.cpu),
    limitBytes: amountOf(limits?.memory),
  };
}

function rounded(value: number): number {
  return Number(value.toFixed(value < 10 ? 2 : 0));
}

function memoryQuantity(bytes: number, suffix: string): string {
  const mebibytes = bytes / mebibyte;
  return mebibytes % 1024 ? `${mebibytes}M${suffix}` : `${mebibytes / 1024}G${suffix}`;
}

/** The advice as flags of `submit`, or of `sbatch`, which counts CPUs by the task. */
function flagsFor({ cores, bytes }: Advice, { spec }: Plan, { tasks = 1 }: Asked): string {
  const perTask = cores && Math.ceil(cores / tasks);
  const flags = spec.slurm
    ? [
        perTask && perTask !== (spec.slurm.cpusPerTask ?? 1) && `--cpus-per-task=${perTask}`,
        bytes && `--mem=${memoryQuantity(bytes, "")}`,
      ]
    : [cores && `--cpus ${cores}`, bytes && `--memory ${memoryQuantity(bytes, "i")}`];
  return flags.filter(Boolean).join(" ");
}

function describeAmounts(usage: Usage, asked: Asked): string {
  const { busiestCores = 0, peakMemoryBytes, overheadMemoryBytes = 0, podCount = 1 } = usage;
  const cpus = asked.cores
    ? `${rounded(busiestCores)} of ${counted(asked.cores, "CPU")}`
    : counted(rounded(busiestCores), "CPU");
  const memory = `${byteSize(peakMemoryBytes)} of ${asked.bytes ? byteSize(asked.bytes) : "memory"}`;
  const overhead =
    overheadMemoryBytes > 32 * mebibyte &&
    `, beside ${byteSize(overheadMemoryBytes)} for the runtime and hooks,`;
  return `${cpus} (average) and ${memory} (peak)${podCount > 1 ? " per pod" : ""}${overhead || ""}`;
}

function describeGpus({ gpu }: Usage): string | undefined {
  if (!gpu) return undefined;
  const busy = gpu.percent === undefined ? "" : ` ${gpu.percent}% busy`;
  const memory =
    gpu.peakMemoryBytes === undefined ? "" : ` with up to ${byteSize(gpu.peakMemoryBytes)} in use`;
  return counted(gpu.count, "GPU") + busy + memory;
}

/** One line of what the work used against what it asked for, with the flags for next time if those are far apart. */
export function describeUsage(cluster: StoredMiniCluster, usage = cluster.status?.usage): string | undefined {
  const spec = parseSpec(specSchema, cluster.spec);
  if (!usage || spec.state === "invalid") return undefined;
  const plan = planFor({ ...cluster, spec: spec.value });
  const asked = askedBy(plan);
  const flags = flagsFor(adviceFor(usage, asked, cluster.status ?? {}), plan, asked);
  const { workSeconds, throttledPercent } = usage;
  const time =
    workSeconds < 100 ? `${workSeconds.toFixed(workSeconds < 1 ? 3 : 1)}s` : duration(workSeconds * 1000);
  return [
    `used ${describeAmounts(usage, asked)} for ${time}`,
    describeGpus(usage),
    isThrottled(usage, asked) && `the CPU limit throttled it by ${throttledPercent}%`,
    flags && `next time: ${flags}`,
  ]
    .filter(Boolean)
    .join("; ");
}

/** Prints that line for work that has ended. */
export function showUsage(cluster: StoredMiniCluster): void {
  const line = isFinal(cluster.status?.phase) && describeUsage(cluster);
  if (line) printStderr(`muster: ${line}`);
}
