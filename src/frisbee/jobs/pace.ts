import { timestamp } from "../../kube/objects.ts";
import type { CronSchedule } from "../../repeat/cron.ts";
import { FieldError } from "../errors.ts";
import type { Pacing } from "../schedule/pacing.ts";
import type { Progress } from "./progress.ts";

export interface SchedulingState extends Pick<Progress, "lastScheduleTime" | "expectedTimeline"> {
  createdAt: number;
  started: number;
  /** The number of jobs that have started and not ended. */
  active: number;
}

export interface StartLimit {
  /** How many jobs may start now. */
  count: number;
  /** What the next job after those waits for. `at` is the time when it is due, if it waits for a time. */
  note?: string;
  at?: number;
}

const maxMissedTicks = 100;

function dueAt(count: number, at: number | undefined): StartLimit {
  return at && at < Infinity ? { count, at, note: `the next is due at ${timestamp(at)}` } : { count };
}

/**
 * The limit under a cron schedule. If a tick is missed by more than the deadline, the job waits for the next
 * tick.
 */
function byCron(
  ticks: CronSchedule,
  deadlineSeconds: number,
  scheduling: SchedulingState,
  now: number,
): StartLimit {
  const origin = scheduling.lastScheduleTime ? Date.parse(scheduling.lastScheduleTime) : scheduling.createdAt;
  // The deadline is at least one second, because a timer always fires a little late.
  const first = ticks(Math.max(origin, now - Math.max(1, deadlineSeconds) * 1000, 0), origin);
  if (first > now) return dueAt(0, first);
  for (let tick = first, count = 1; tick <= now; tick = ticks(tick, origin), count++) {
    if (count > maxMissedTicks)
      throw new FieldError(
        "spec.schedule",
        `over ${maxMissedTicks} ticks were missed; lower startingDeadlineSeconds`,
      );
  }
  return dueAt(1, ticks(now, now - (now % 1000)));
}

function byTimeline({ expectedTimeline = [], started }: SchedulingState, now: number): StartLimit {
  const points = expectedTimeline.slice(started).map((point) => Date.parse(point));
  const count = points.filter((point) => point <= now).length;
  return dueAt(count, points[count]);
}

/**
 * How many jobs the schedule and the concurrency limit allow to start now. The caller checks `schedule.event`
 * and `suspendWhen`.
 */
export function pace(
  { limit, ticks, deadlineSeconds }: Pacing,
  scheduling: SchedulingState,
  now: number,
): StartLimit {
  const room = limit - scheduling.active;
  if (room <= 0) return { count: 0, note: "the next waits for a running job to end" };
  const startLimit = ticks
    ? byCron(ticks, deadlineSeconds, scheduling, now)
    : scheduling.expectedTimeline
      ? byTimeline(scheduling, now)
      : { count: Infinity };
  return startLimit.count < room
    ? startLimit
    : { count: room, note: "the next waits for a running job to end" };
}
