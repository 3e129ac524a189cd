import type { Fact, Report, Span, Trace } from "../../../report/report.ts";
import { cpuTime, memorySize } from "../../../report/text.ts";
import { parseSpec } from "../../../schema/parse-spec.ts";
import { counted } from "../../../terminal/meter.ts";
import { type StoredMiniCluster, spec as specSchema } from "../../api/minicluster.ts";
import { readingsOf, type Usage } from "../../api/usage.ts";
import { planFor } from "../../plan/plan.ts";
import { type Asked, isThrottled, mebibyte } from "./advice.ts";
import { askedBy } from "./describe.ts";

/** What a MiniCluster's report shows of its usage. */

function figuresOf(usage: Usage, asked: Asked): Fact[] {
  const { cores, bytes } = asked;
  const { busiestCores, cpuSeconds, peakMemoryBytes, throttledPercent, gpu, podCount = 1 } = usage;
  const askedFor = (amount: string | number | undefined): string =>
    amount ? `of ${amount} asked for` : "none asked for";
  const figures = [
    busiestCores !== undefined && {
      label: podCount > 1 ? "Average CPUs, busiest pod" : "Average CPUs",
      value: busiestCores.toFixed(2),
      note: askedFor(cores),
    },
    {
      label: podCount > 1 ? "Memory, fullest pod" : "Peak memory",
      value: memorySize(peakMemoryBytes),
      note: askedFor(memorySize(bytes)),
    },
    {
      label: "CPU time",
      value: cpuTime(cpuSeconds),
      note: isThrottled(usage, asked) ? `throttled by ${throttledPercent}%` : undefined,
    },
    gpu?.percent !== undefined && {
      label: "GPUs busy",
      value: `${gpu.percent}%`,
      note: counted(gpu.count, "GPU"),
    },
  ];
  return figures.filter((figure) => figure !== false);
}

function levelsOf(asked: number | undefined, limit: number | undefined, unit = 1): Trace["levels"] {
  return [
    ...(asked ? [{ name: asked === limit ? "asked for, and limit" : "asked for", value: asked / unit }] : []),
    ...(limit && limit !== asked ? [{ name: "limit", value: limit / unit }] : []),
  ];
}

function tracesOf(usage: Usage, asked: Asked): Trace[] {
  const { pods = [], startTime, intervalSeconds, peakMemoryBytes } = usage;
  if (!startTime || !intervalSeconds) return [];
  const seriesOf = (field: "cpu" | "memory", divisor = 1): Trace["series"] =>
    pods.map((pod) => ({
      name: `pod ${pod.rank}`,
      readings: readingsOf(pod[field]).map((reading) => reading && reading / divisor),
    }));
  const time = { from: Date.parse(startTime), intervalMs: 1000 * intervalSeconds };
  const mebibytes =
    Math.max(peakMemoryBytes, asked.bytes ?? 0, asked.limitBytes ?? 0) > 2048 * mebibyte ? 1024 : 1;
  const traces = [
    {
      title: "CPU",
      unit: "cores",
      ...time,
      series: seriesOf("cpu"),
      levels: levelsOf(asked.cores, asked.limitCores),
    },
    {
      ...{
        title: "Memory",
        unit: mebibytes > 1 ? "GiB" : "MiB",
        ...time,
        series: seriesOf("memory", mebibytes),
      },
      levels: levelsOf(asked.bytes, asked.limitBytes, mebibytes * mebibyte),
    },
  ];
  return traces.filter(({ series }) =>
    series.some(({ readings }) => readings.some((reading) => reading !== undefined)),
  );
}

/** Status does not say why an earlier attempt ended, so only the last is marked as failed. */
function attemptsOf({ attempts = [] }: Usage, hasFailed: boolean): Span[] {
  return attempts.map(({ number, startTime, seconds }, index) => ({
    label: `Attempt ${number}`,
    kind: "work",
    from: Date.parse(startTime),
    to: Date.parse(startTime) + Math.round(1000 * seconds),
    hasFailed: index === attempts.length - 1 && hasFailed,
  }));
}

export function reportOnUsage(
  cluster: StoredMiniCluster,
  usage: Usage,
): Required<Pick<Report, "figures" | "tables" | "activity">> {
  const { metadata, status } = cluster;
  const { pods = [], podCount = 0, intervalSeconds } = usage;
  const spec = parseSpec(specSchema, cluster.spec);
  const asked = spec.state === "invalid" ? {} : askedBy(planFor({ ...cluster, spec: spec.value }));
  const traces = tracesOf(usage, asked);
  const notes = [
    traces.length > 0 &&
      `Each reading covers ${intervalSeconds}s, with the average of the CPU and the highest sample of the memory. A short spike may show only in the peak.`,
    podCount > pods.length &&
      pods.length > 0 &&
      `These are ${pods.length} of the ${podCount} pods, among them those that used the most and the least.`,
  ];
  const rows = pods.map(({ rank, cpuSeconds, peakMemoryBytes }) => [
    `${metadata.name}-${rank}`,
    cpuTime(cpuSeconds),
    memorySize(peakMemoryBytes),
  ]);
  return {
    figures: figuresOf(usage, asked),
    activity: {
      traces,
      attempts: attemptsOf(usage, status?.phase === "Failed"),
      notes: notes.filter((note) => note !== false),
    },
    tables: rows.length > 1 ? [{ title: "Pods", rows: [["Pod", "CPU time", "Peak memory"], ...rows] }] : [],
  };
}
