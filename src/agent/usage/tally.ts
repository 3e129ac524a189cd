import type { GpuUse, Reading } from "../../protocol/usage.ts";
import {
  type AttemptTime,
  listedAttempts,
  listedPods,
  mostIntervals,
  type UsageReport,
} from "../../protocol/usage-report.ts";
import { History } from "./history.ts";

/** A reading, with the pod and the attempt that it came from, and the times between which it counts by the lead's clock. */
interface TimedReading extends Reading {
  source: string;
  beganAt?: number;
  at: number;
}

/** The figures of all pods that have had one rank. */
interface RankTally {
  rank: number;
  cpuMs: number;
  throttledMs: number;
  peakBytes: number;
  overheadBytes: number;
  setupBytes: number;
  gpu?: GpuUse;
  history: History;
  last?: TimedReading;
}

interface AttemptTally {
  /** Its number among the attempts of all leads. */
  number: number;
  orderedAt: number;
  /** When the first task began, and the latest time at which one is known to have run. */
  beganAt?: number;
  ranUntil: number;
}

function timed(source: string, reading: Reading, now: number): TimedReading {
  const { beganMsAgo, endedMsAgo = 0 } = reading;
  const beganAt = beganMsAgo === undefined ? undefined : now - beganMsAgo;
  return { ...reading, source, beganAt, at: now - endedMsAgo };
}

/** `previous` is the last reading of the same pod and attempt, which `latest` includes. */
function addToRank(tally: RankTally, latest: TimedReading, previous: TimedReading | undefined): void {
  tally.cpuMs += latest.cpuMs - (previous?.cpuMs ?? 0);
  tally.throttledMs += latest.throttledMs - (previous?.throttledMs ?? 0);
  if (latest.peakBytes >= tally.peakBytes)
    [tally.peakBytes, tally.overheadBytes] = [latest.peakBytes, latest.overheadBytes];
  [tally.gpu, tally.last] = [latest.gpu ?? tally.gpu, latest];
}

/** Only the pods with a task or the script set the times. A cluster that has neither counts for as long as it is up. */
function addToAttempt(attempt: AttemptTally, { beganAt, at }: TimedReading): void {
  // A message takes time, so the earliest estimate of a start is the best.
  if (beganAt !== undefined) attempt.beganAt = Math.min(attempt.beganAt ?? Infinity, beganAt);
  if (beganAt !== undefined || attempt.beganAt === undefined)
    attempt.ranUntil = Math.max(attempt.ranUntil, at);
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
    const empty = {
      cpuMs: 0,
      throttledMs: 0,
      peakBytes: 0,
      overheadBytes: 0,
      setupBytes: reading.setupBytes,
    };
    const tally = (this.#ranks[rank] ??= { rank, ...empty, history: new History() });
    const latest = timed(`${incarnation} ${reading.attempt}`, reading, now);
    const previous = tally.last?.source === latest.source ? tally.last : undefined;
    if (previous?.endedMsAgo !== undefined && previous.cpuMs === latest.cpuMs) return;
    this.#addToHistory(tally, latest, previous, Math.max(attempt.orderedAt, tally.last?.at ?? 0));
    addToRank(tally, latest, previous);
    addToAttempt(attempt, latest);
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
        setupBytes: highest(ranks, ({ setupBytes }) => setupBytes).setupBytes,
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

  /** A pod counts anew from its first task, since what it has said before was only its launcher's start. */
  #addToHistory(
    { history }: RankTally,
    latest: TimedReading,
    previous: TimedReading | undefined,
    since: number,
  ): void {
    const isFirstOfWork = latest.beganAt !== undefined && previous?.beganAt === undefined;
    const before = isFirstOfWork ? undefined : previous;
    const intervalsTo = (time: number): number => (time - this.startedAt!) / this.intervalMs;
    for (; intervalsTo(latest.at) > mostIntervals; this.intervalMs *= 2)
      this.#ranks.forEach((each) => each.history.coarsen());
    const from = intervalsTo(before?.at ?? latest.beganAt ?? since);
    history.add(from, intervalsTo(latest.at), latest.cpuMs - (before?.cpuMs ?? 0), latest.recentBytes);
  }
}
