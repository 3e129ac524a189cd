import type { Repeat } from "./api.ts";
import { type CronSchedule, latestTick } from "./cron.ts";

/** A `repeat` spec with its cron line parsed. */
export interface Recurrence extends Repeat {
  ticks: CronSchedule;
}

export interface RunDecision {
  /** What to do about the latest tick that has been neither run nor recorded as missed. */
  action: "none" | "start" | "wait" | "replace" | "miss";
  tick: number;
  /** The next tick that is still to come. */
  next: number;
}

/** This limit applies with `overlap: Allow`, so that runs that never end do not pile up. */
const maxActiveRuns = 20;

/** What to do about a run that is due, while this many others have not ended. */
export function startOrWait(overlap: Repeat["overlap"], activeRuns: number): "start" | "wait" | "replace" {
  if (activeRuns < (overlap === "Allow" ? maxActiveRuns : 1)) return "start";
  return overlap === "Replace" ? "replace" : "wait";
}

/** Decides whether a run is due now. If several ticks have passed, only the latest can start a run. */
export function decideRun(
  { ticks, overlap, startingDeadlineSeconds = Infinity }: Recurrence,
  past: { lastScheduleTime?: string; lastMissedTime?: string; createdAt: number; activeRuns: number },
  now: number,
): RunDecision {
  const { createdAt, activeRuns } = past;
  const handled = [past.lastScheduleTime, past.lastMissedTime].map((time) => (time ? Date.parse(time) : 0));
  const tick = latestTick(ticks, Math.max(createdAt, ...handled), now, createdAt);
  const next = ticks(now, createdAt);
  if (tick === undefined) return { action: "none", tick: next, next };
  if (now - tick > startingDeadlineSeconds * 1000) return { action: "miss", tick, next };
  return { action: startOrWait(overlap, activeRuns), tick, next };
}
