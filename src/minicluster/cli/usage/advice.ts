import type { Status } from "../../api/status.ts";
import type { Usage } from "../../api/usage.ts";

/** What to ask for next time. */

export const mebibyte = 2 ** 20;

/** What each pod asked for, and its limits. */
export interface Asked {
  cores?: number;
  bytes?: number;
  limitCores?: number;
  limitBytes?: number;
}

/** An amount is set only if it is far from what was asked for. */
export interface Advice {
  cores?: number;
  bytes?: number;
}

type Outcome = Pick<Status, "phase" | "reason">;

/** Work that just fills its limit is held back a little too, and so is the start of any work under a small limit. */
export function isThrottled({ throttledPercent = 0, workSeconds }: Usage): boolean {
  return throttledPercent >= 20 && workSeconds >= 1;
}

/** Rounds up to a size that a person would write, such as 384Mi, 1Gi or 12Gi. */
function roundSize(bytes: number): number {
  const step = Math.max(64 * mebibyte, 2 ** Math.floor(Math.log2(bytes) - 2));
  return Math.ceil(bytes / step) * step;
}

function adviseCores(usage: Usage, { cores, limitCores }: Asked, isWhole: boolean): number | undefined {
  const { busiestCores = 0, throttledPercent = 0 } = usage;
  if (isThrottled(usage) && limitCores) {
    // A program that starts a thread for each of the node's cores would take them all.
    const wanted = Math.min(busiestCores / Math.max(0.01, 1 - throttledPercent / 100), 4 * limitCores);
    return Math.max(Math.round(wanted), Math.floor(limitCores) + 1);
  }
  const enough = Math.max(1, Math.ceil(busiestCores - 0.1));
  const isFarOff = cores ? 2 * enough <= cores || busiestCores > 2 * Math.max(1, cores) : enough > 1;
  return isWhole && isFarOff ? enough : undefined;
}

function adviseBytes(usage: Usage, { bytes, limitBytes }: Asked, outcome: Outcome): number | undefined {
  const held = usage.peakMemoryBytes + (usage.overheadMemoryBytes ?? 0);
  // Nobody knows how much more the work wanted.
  if (outcome.reason === "OutOfMemory") return roundSize(2 * Math.max(held, limitBytes ?? 0));
  const enough = roundSize(1.25 * held + 64 * mebibyte);
  if (held > 0.9 * (limitBytes ?? Infinity)) return enough;
  const isFarOff = bytes ? 2 * enough <= bytes || held > 2 * bytes : held > 256 * mebibyte;
  return outcome.phase === "Succeeded" && isFarOff ? enough : undefined;
}

/** Work that has failed may never have reached its need, so it is told only when it lacked something. */
export function adviceFor(usage: Usage, asked: Asked, outcome: Outcome): Advice {
  return {
    cores: adviseCores(usage, asked, outcome.phase === "Succeeded"),
    bytes: adviseBytes(usage, asked, outcome),
  };
}
