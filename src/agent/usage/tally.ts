import type { GpuUse, Reading } from "../../protocol/usage.ts";
import {
  type AttemptTime,
  listedAttempts,
  listedPods,
  mostIntervals,
  type UsageReport,
} from "../../protocol/usage-report.ts";
import { History } from "./history.ts";

/** The figures of all pods that have had one rank. */
interface RankTally {
  rank: number;
  cpuMs: number;
  throttledMs: number;
  peakBytes: number;
  overheadBytes: number;
  gpu?: GpuUse;
  history: History;
  /** The last reading, with the pod and the attempt that it came from, and the time up to which it counts. */
  last?: { source: string; reading: Reading; at: number };
}

interface AttemptTally {
  /** Its number among the attempts of all leads. */
  number: number;
  orderedAt: number;
  /** When the first task began, and the latest time at which one is known to have run. */
  beganAt?: number;
  ranUntil: number;
}

function highest<T>(items: T[], valueOf: (item: T) => number): T {
  return items.reduce((best, item) => (valueOf(item) > valueOf(best) ? item : best));
}

function sumOf<T>(items: T[], valueOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + valueOf(item), 0);
}

function gpusOf(ranks: RankTally[]): GpuUse | undefined {
  const uses = ranks.flatMap(({ gpu }) => gpu ?? []);
  if (uses.length === 0) return undefined;
  const timed = uses.filter(({ percent }) => percent !== undefined);
  const weighted = sumOf(timed, ({ count, percent }) => count * percent!);
  return {
    count: sumOf(uses, ({ count }) => count),
    percent: timed.length > 0 ? weighted / sumOf(timed, ({ count }) => count) : undefined,
    peakMemoryBytes: highest(uses, ({ peakMemoryBytes = -1 }) => peakMemoryBytes).peakMemoryBytes,
  };
}

/** The pods to list, with the most telling first: those at the extremes, and then the first ranks. */
function choose(ranks: RankTally[]): RankTally[] {
  const extremes = [1, -1].flatMap((sign) => [
    highest(ranks, ({ peakBytes }) => sign * peakBytes),
    highest(ranks, ({ cpuMs }) => sign * cpuMs),
  ]);
  return [...new Set([...extremes, ...ranks.slice(0, listedPods)])].slice(0, listedPods);
}

/** Adds up the pods' readings in the lead. It does no I/O. */
export class Tally {
  /** The length of the histories' intervals. It doubles whenever they are full. */
  intervalMs = 500;
  /** When the first attempt was ordered. */
  startedAt: number | undefined;
  /** By rank, with gaps. */
  readonly #ranks: RankTally[] = [];
  readonly #attempts = new Map<number, AttemptTally>();

  /** `attempt` counts this lead's attempts, and `number` those of earlier leads too. */
  beginAttempt(attempt: number, number: number, now: number): void {
    this.startedAt ??= now;
    this.#attempts.set(attempt, { number, orderedAt: now, ranUntil: now });
  }

  add({ rank, incarnation }: { rank: number; incarnation: string }, reading: Reading, now: number): void {
    const attempt = this.#attempts.get(reading.attempt);
    if (!attempt) return;
    const { beganMsAgo, endedMsAgo = 0 } = reading;
    const [beganAt, at] = [beganMsAgo === undefined ? undefined : now - beganMsAgo, now - endedMsAgo];
    const empty = { cpuMs: 0, throttledMs: 0, peakBytes: 0, overheadBytes: 0 };
    const tally = (this.#ranks[rank] ??= { rank, ...empty, history: new History() });
    const source = `${incarnation} ${reading.attempt}`;
    const sameSource = tally.last?.source === source ? tally.last : undefined;
    if (sameSource?.reading.endedMsAgo !== undefined && sameSource.reading.cpuMs === reading.cpuMs) return;

    // A pod counts anew from its first task, and what it said before was only its launcher's start.
    const isRestarted = beganAt !== undefined && sameSource?.reading.beganMsAgo === undefined;
    tally.cpuMs += reading.cpuMs - (sameSource?.reading.cpuMs ?? 0);
    tally.throttledMs += reading.throttledMs - (sameSource?.reading.throttledMs ?? 0);
    const before = isRestarted ? undefined : sameSource;
    const from = before?.at ?? beganAt ?? Math.max(attempt.orderedAt, tally.last?.at ?? 0);
    this.#addToHistory(tally, [from, at], reading.cpuMs - (before?.reading.cpuMs ?? 0), reading.recentBytes);
    if (reading.peakBytes >= tally.peakBytes)
      [tally.peakBytes, tally.overheadBytes] = [reading.peakBytes, reading.overheadBytes];
    [tally.gpu, tally.last] = [reading.gpu ?? tally.gpu, { source, reading, at }];

    // A message takes time, so the earliest estimate of a start is the best.
    if (beganAt !== undefined) attempt.beganAt = Math.min(attempt.beganAt ?? Infinity, beganAt);
    if (beganAt !== undefined || attempt.beganAt === undefined)
      attempt.ranUntil = Math.max(attempt.ranUntil, at);
  }

  /** The fields for the lead's report. */
  get report(): UsageReport {
    const ranks = this.#ranks.filter(Boolean);
    if (ranks.length === 0) return {};
    const attemptTimes = Array.from(
      this.#attempts.values(),
      ({ number, orderedAt, beganAt = orderedAt, ranUntil }): AttemptTime => ({
        number,
        startedAt: beganAt,
        workMs: Math.max(0, ranUntil - beganAt),
      }),
    );
    const { peakBytes, overheadBytes } = highest(ranks, (each) => each.peakBytes);
    const throttledShareOf = ({ cpuMs, throttledMs }: RankTally): number =>
      throttledMs / Math.max(1, cpuMs + throttledMs);
    const listed = choose(ranks);
    return {
      usage: {
        workMs: sumOf(attemptTimes, ({ workMs }) => workMs),
        cpuMs: sumOf(ranks, ({ cpuMs }) => cpuMs),
        ...{ peakBytes, overheadBytes, startedAt: this.startedAt!, intervalMs: this.intervalMs },
        busiestCpuMs: highest(ranks, ({ cpuMs }) => cpuMs).cpuMs,
        throttledPercent: 100 * throttledShareOf(highest(ranks, throttledShareOf)),
        podCount: ranks.length,
      },
      gpuUse: gpusOf(ranks),
      attemptTimes: attemptTimes.slice(-listedAttempts),
      podTotals: listed,
      podHistories: listed.map(({ rank, history }) => ({ rank, ...history.series(this.intervalMs) })),
    };
  }

  #addToHistory({ history }: RankTally, times: [number, number], cpuMs: number, bytes: number): void {
    const intervalsTo = (time: number): number => (time - this.startedAt!) / this.intervalMs;
    for (; intervalsTo(times[1]) > mostIntervals; this.intervalMs *= 2)
      this.#ranks.forEach((each) => each.history.coarsen());
    history.add(intervalsTo(times[0]), intervalsTo(times[1]), cpuMs, bytes);
  }
}
