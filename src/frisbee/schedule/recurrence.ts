import { latestTick, type Ticks } from "./cron.ts";
import type { Repeat } from "./schema.ts";

export interface Recurrence extends Repeat {
  ticks: Ticks;
}

export interface Turn {
  /** What to do about the latest tick that has not been dealt with. */
  action: "none" | "start" | "wait" | "replace" | "miss";
  tick: number;
  /** The next tick that is still to come. */
  next: number;
}

/** Even with `Allow`, runs that never end must not pile up for ever. */
const mostActiveRuns = 20;

/** Of several ticks that have passed, only the latest can start a run. */
export function turnOf(
  { ticks, overlap, startingDeadlineSeconds = Infinity }: Recurrence,
  past: { lastScheduleTime?: string; lastMissedTime?: string; createdAt: number; activeRuns: number },
  now: number,
): Turn {
  const { createdAt, activeRuns } = past;
  const dealtWith = [past.lastScheduleTime, past.lastMissedTime].map((time) => (time ? Date.parse(time) : 0));
  const tick = latestTick(ticks, Math.max(createdAt, ...dealtWith), now, createdAt);
  const next = ticks(now, createdAt);
  if (tick === undefined) return { action: "none", tick: next, next };
  if (now - tick > startingDeadlineSeconds * 1000) return { action: "miss", tick, next };
  if (activeRuns < (overlap === "Allow" ? mostActiveRuns : 1)) return { action: "start", tick, next };
  return { action: overlap === "Replace" ? "replace" : "wait", tick, next };
}
