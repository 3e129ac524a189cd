import type { Report } from "../../../protocol/report.ts";
import { listedAttempts } from "../../../protocol/usage-report.ts";
import { quantityValue } from "../../../schema/fields.ts";
import type { Usage } from "../../api/usage.ts";
import { mainContainerStatus, type Rank } from "./ranks.ts";

function thousandths(value: number): number {
  return Math.round(value) / 1000;
}

function formatSeries(values: number[] | undefined, unit: number): string | undefined {
  const words = values?.map((value) => (value >= 0 ? Number((value / unit).toPrecision(3)) : "-"));
  return words?.length ? words.join(" ") : undefined;
}

/** One lead's figures, in the form of status. */
export function usageIn({ usage, gpuUse, attemptTimes, podTotals, podHistories }: Report): Usage | undefined {
  if (!usage || !attemptTimes?.length) return undefined;
  const pods = podTotals?.map(({ rank, cpuMs, peakBytes }) => {
    const history = podHistories?.find((each) => each.rank === rank);
    return {
      ...{ rank, cpuSeconds: thousandths(cpuMs), peakMemoryBytes: peakBytes },
      cpu: formatSeries(history?.millicores.map(Math.round), 1000),
      memory: formatSeries(history?.bytes, 2 ** 20),
    };
  });
  return {
    workSeconds: thousandths(usage.workMs),
    cpuSeconds: thousandths(usage.cpuMs),
    peakMemoryBytes: usage.peakBytes,
    overheadMemoryBytes: usage.overheadBytes,
    setupMemoryBytes: usage.setupBytes,
    busiestCores: thousandths((1000 * usage.busiestCpuMs) / Math.max(1, usage.workMs)),
    throttledPercent: usage.throttledPercent,
    gpu: gpuUse,
    attempts: attemptTimes.map(({ number, startedAt, workMs }) => ({
      number,
      startTime: new Date(startedAt).toISOString(),
      seconds: thousandths(workMs),
    })),
    podCount: usage.podCount,
    pods: pods?.sort((a, b) => a.rank - b.rank),
    startTime: new Date(usage.startedAt).toISOString(),
    intervalSeconds: thousandths(usage.intervalMs),
  };
}

/** Adds a lead's figures to those of the leads before it, unless they are among them already. */
export function addUsage(earlier: Usage | undefined, later: Usage | undefined): Usage | undefined {
  if (!earlier || !later) return later ?? earlier;
  const lastStartOf = ({ attempts }: Usage): string => attempts?.at(-1)?.startTime ?? "";
  if (lastStartOf(later) <= lastStartOf(earlier)) return earlier;
  const { peakMemoryBytes, overheadMemoryBytes } =
    earlier.peakMemoryBytes > later.peakMemoryBytes ? earlier : later;
  const longer = earlier.workSeconds > later.workSeconds ? earlier : later;
  const sumOf = (field: "workSeconds" | "cpuSeconds"): number =>
    thousandths(1000 * (earlier[field] + later[field]));
  return {
    ...later,
    ...{
      peakMemoryBytes,
      overheadMemoryBytes,
      workSeconds: sumOf("workSeconds"),
      cpuSeconds: sumOf("cpuSeconds"),
    },
    ...{ busiestCores: longer.busiestCores, throttledPercent: longer.throttledPercent, gpu: longer.gpu },
    attempts: [...(earlier.attempts ?? []), ...(later.attempts ?? [])].slice(-listedAttempts),
  };
}

/** The memory limit of a pod whose main container was killed for reaching it. */
function reachedLimitOf({ pod }: Rank): number {
  const { name, state } = mainContainerStatus(pod) ?? {};
  const limit = pod.spec?.containers.find((container) => container.name === name)?.resources?.limits?.memory;
  return state?.terminated?.reason === "OOMKilled" && state.terminated.exitCode === 137
    ? quantityValue(limit ?? 0)
    : 0;
}

/**
 * What the work has used, by status and by the reports of the leads that have ended. Under cgroup v2 the kernel kills a
 * whole container that runs out of memory, so its agent cannot tell of the last rise, and its limit stands in for that.
 */
export function usageOf(previous: Usage | undefined, ranks: Rank[]): Usage | undefined {
  const usage = ranks
    .filter(({ index }) => index === 0)
    .map(({ report }) => usageIn(report))
    .reduce(addUsage, previous);
  const limit = ranks.reduce((most, rank) => Math.max(most, reachedLimitOf(rank)), 0);
  const reached = Math.floor(limit - (usage?.overheadMemoryBytes ?? 0));
  return usage && { ...usage, peakMemoryBytes: Math.max(usage.peakMemoryBytes, reached) };
}
