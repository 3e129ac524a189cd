import type { Status } from "../../api/status.ts";
import { readingsOf, type Usage } from "../../api/usage.ts";

/** What to ask for next time. */

export const mebibyte = 2 ** 20;

/** What each pod asked for, and its limits. */
export interface Asked {
  cores?: number;
  bytes?: number;
  limitCores?: number;
  limitBytes?: number;
  tasks?: number;
  /** A `post` hook runs after the last reading, so what it needs is not known. */
  hasPostHook?: boolean;
}

/** An amount is set only if it is far from what was asked for. */
export interface Advice {
  cores?: number;
  bytes?: number;
}

type Outcome = Pick<Status, "phase" | "reason">;

/**
 * Whether the CPU limit held the work up for a good part of its time. Work that just fills its limit is held back a
 * little too, and so is the start of work that is idle afterwards.
 */
export function isThrottled(usage: Usage, { limitCores = 0 }: Asked): boolean {
  const { throttledPercent = 0, workSeconds, busiestCores = 0 } = usage;
  return throttledPercent >= 20 && workSeconds >= 1 && busiestCores >= limitCores / 4;
}

/** Rounds up to a size that a person would write, such as 384Mi, 1Gi or 12Gi. */
function roundSize(bytes: number): number {
  const step = Math.max(64 * mebibyte, 2 ** Math.floor(Math.log2(bytes) - 2));
  return Math.ceil(bytes / step) * step;
}

/** The most cores that a listed pod used in one interval. Work that computes in bursts needs those, and not its average. */
function peakCoresOf({ pods = [], busiestCores = 0 }: Usage): number {
  return Math.max(busiestCores, ...pods.flatMap(({ cpu }) => readingsOf(cpu).map((cores) => cores ?? 0)));
}

function adviseCores(usage: Usage, asked: Asked, { phase, reason = "" }: Outcome): number | undefined {
  const { busiestCores = 0, throttledPercent = 0 } = usage;
  const { cores, limitCores, tasks = 1 } = asked;
  const isSucceeded = phase === "Succeeded";
  if (isThrottled(usage, asked) && limitCores) {
    // A program that starts a thread for each of the node's cores would take them all.
    const wanted = Math.min(busiestCores / Math.max(0.01, 1 - throttledPercent / 100), 4 * limitCores);
    const wouldHelp = isSucceeded || ["TimeLimit", "DeadlineExceeded"].includes(reason);
    return wouldHelp ? Math.max(Math.round(wanted), Math.floor(limitCores) + 1, tasks) : undefined;
  }
  // Flux refuses to start more tasks than a pod has cores, and MPI's tasks would hold each other up.
  const enoughFor = (used: number): number => Math.max(tasks, Math.ceil(used - 0.1));
  if (!isSucceeded) return undefined;
  if (cores ? busiestCores > 2 * Math.max(1, cores) : busiestCores > 1.1) return enoughFor(busiestCores);
  const enough = enoughFor(peakCoresOf(usage));
  return cores && 2 * enough <= cores ? enough : undefined;
}

function adviseBytes(usage: Usage, asked: Asked, outcome: Outcome): number | undefined {
  const { peakMemoryBytes, overheadMemoryBytes = 0, setupMemoryBytes = 0 } = usage;
  const { bytes, limitBytes, hasPostHook } = asked;
  const held = peakMemoryBytes + overheadMemoryBytes;
  // Nobody knows how much more the work wanted.
  if (outcome.reason === "OutOfMemory") return roundSize(2 * Math.max(held, limitBytes ?? 0));
  const enough = roundSize(1.25 * Math.max(held, setupMemoryBytes) + 64 * mebibyte);
  if (held > 0.9 * (limitBytes ?? Infinity)) return enough;
  const isFarOff = bytes ? 2 * enough <= bytes || held > 2 * bytes : held > 256 * mebibyte;
  return outcome.phase === "Succeeded" && isFarOff && !hasPostHook ? enough : undefined;
}

/** Work that has failed may never have reached its need, so it is told only when it lacked something. */
export function adviceFor(usage: Usage, asked: Asked, outcome: Outcome): Advice {
  return { cores: adviseCores(usage, asked, outcome), bytes: adviseBytes(usage, asked, outcome) };
}
