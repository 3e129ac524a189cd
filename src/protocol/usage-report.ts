import type { FieldFormat } from "./fields.ts";
import type { GpuUse } from "./usage.ts";

/** The fields of the lead's report that say what the work has used. */

/** The most pods and attempts that a report lists, and the most intervals in a pod's history. */
export const listedPods = 8;
export const listedAttempts = 10;
export const mostIntervals = 48;

/** The figures of all of one lead's attempts. */
export interface UsageTotals {
  workMs: number;
  cpuMs: number;
  /** These two are of the pod that was fullest. */
  peakBytes: number;
  overheadBytes: number;
  /** The most that any pod held before its first attempt. */
  setupBytes: number;
  /** The CPU time of the busiest pod. */
  busiestCpuMs: number;
  throttledPercent: number;
  podCount: number;
  /** When the first interval of the pods' histories began, and how long each is. */
  startedAt: number;
  intervalMs: number;
}

export interface AttemptTime {
  number: number;
  startedAt: number;
  workMs: number;
}

export interface PodTotals {
  rank: number;
  cpuMs: number;
  peakBytes: number;
}

/** The thousandths of a core, and the most bytes, that a pod used in each interval. NaN stands for no reading. */
export interface PodHistory {
  rank: number;
  millicores: number[];
  bytes: number[];
}

export interface UsageReport {
  usage?: UsageTotals;
  gpuUse?: GpuUse;
  attemptTimes?: AttemptTime[];
  /** These two have some of the pods, with the most telling first. */
  podTotals?: PodTotals[];
  podHistories?: PodHistory[];
}

/**
 * Whole numbers with commas between. `digits` names them in order, with the fewest and the most digits of each, so that
 * whatever is read fits in status.
 */
function numbersFormat<T extends object>(digits: Record<keyof T, `${0 | 1},${number}`>): FieldFormat<T> {
  const names = Object.keys(digits) as (keyof T)[];
  const pattern = new RegExp(`^${names.map((name) => `\\d{${digits[name]}}`).join()}$`);
  const wordOf = (value: unknown): string =>
    value === undefined ? "" : Math.max(0, Number(value)).toFixed();
  return {
    write: (fields) => names.map((name) => wordOf(fields[name])).join(),
    read: (text) => {
      const entries = text.split(",").flatMap((word, at) => (word ? [[names[at], Number(word)]] : []));
      return pattern.test(text) ? (Object.fromEntries(entries) as T) : undefined;
    },
  };
}

/** Each entry ends with a semicolon, so one that was cut short is left out. */
function listFormat<T>(entry: FieldFormat<T>, longest: number): FieldFormat<T[]> {
  return {
    write: (entries) => entries.map((each) => `${entry.write(each)};`).join(""),
    read: (text) =>
      text
        .split(";")
        .slice(0, -1)
        .flatMap((each) => entry.read(each) ?? [])
        .slice(0, longest),
  };
}

export const usageFormats = {
  usage: numbersFormat<UsageTotals>({
    workMs: "1,15",
    cpuMs: "1,15",
    peakBytes: "1,15",
    overheadBytes: "1,15",
    setupBytes: "1,15",
    busiestCpuMs: "1,15",
    throttledPercent: "1,3",
    podCount: "1,9",
    startedAt: "1,14",
    intervalMs: "1,15",
  }),
  gpuUse: numbersFormat<GpuUse>({ count: "1,9", percent: "0,3", peakMemoryBytes: "0,15" }),
  attemptTimes: listFormat(
    numbersFormat<AttemptTime>({ number: "1,9", startedAt: "1,14", workMs: "1,15" }),
    listedAttempts,
  ),
  podTotals: listFormat(
    numbersFormat<PodTotals>({ rank: "1,9", cpuMs: "1,15", peakBytes: "1,15" }),
    listedPods,
  ),
};

/** A history has little room in a report, so each value is one of these characters, on a scale up to its highest value. */
const levels = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/";
const topLevel = levels.length - 1;

function writeSeries(values: number[]): string {
  const highest = Math.ceil(Math.max(1, ...values.filter((value) => value >= 0)));
  const characters = values.map((value) => levels[Math.round((value / highest) * topLevel)] ?? "-");
  return `${highest}:${characters.join("")}`;
}

function readSeries(highest: string, characters: string): number[] {
  return Array.from(characters, (character) =>
    character === "-" ? Number.NaN : (levels.indexOf(character) / topLevel) * Number(highest),
  );
}

export const historiesFormat = listFormat<PodHistory>(
  {
    write: ({ rank, millicores, bytes }) => [rank, writeSeries(millicores), writeSeries(bytes)].join(),
    read: (text) => {
      const series = `(\\d{1,15}):([-+/\\dA-Za-z]{0,${mostIntervals}})`;
      const [, rank, mostCpu = "", cpu = "", mostMemory = "", memory = ""] =
        new RegExp(`^(\\d{1,9}),${series},${series}$`).exec(text) ?? [];
      return rank
        ? { rank: Number(rank), millicores: readSeries(mostCpu, cpu), bytes: readSeries(mostMemory, memory) }
        : undefined;
    },
  },
  listedPods,
);
