import type { CronSchedule } from "../../repeat/cron.ts";
import { parseCron } from "../../repeat/cron.ts";
import type { Reader } from "../../schema/expression.ts";
import type { Trigger } from "../triggers/compile.ts";
import { compileTrigger } from "../triggers/compile.ts";
import type { ConditionSpec } from "../triggers/schema.ts";
import type { Schedule } from "./schema.ts";

/** When the jobs of a Call, a Cluster or a Cascade may start. `until` is the spec's `suspendWhen`. */
export interface Pacing {
  /** How many jobs may run at once. */
  limit: number;
  ticks?: CronSchedule;
  /** How late a tick still counts. */
  deadlineSeconds: number;
  event?: Trigger;
  until?: Trigger;
}

export function compilePacing(
  { schedule, suspendWhen }: { schedule?: Schedule; suspendWhen?: ConditionSpec },
  read: Reader,
  limit = Infinity,
): Pacing {
  const all = [schedule?.event, suspendWhen];
  return {
    limit: schedule?.sequential ? 1 : limit,
    ticks: read(["schedule", "cron"], schedule?.cron, parseCron),
    deadlineSeconds: schedule?.startingDeadlineSeconds ?? 60,
    event: compileTrigger(schedule?.event, { path: ["schedule", "event"], name: "event", all }, read),
    until: compileTrigger(suspendWhen, { path: ["suspendWhen"], name: "suspendwhen", all }, read),
  };
}
