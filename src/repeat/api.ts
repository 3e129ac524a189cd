import * as z from "zod";
import type { Condition } from "../controller/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import { int32, int64, text } from "../schema/fields.ts";
import { instant, time } from "../schema/status-fields.ts";

/** A Call or a Batch that runs more than once is a parent. It creates a child of its own kind, a run, each time. */

export const runAnnotations = {
  /** On a parent: each new value asks for a run now. */
  trigger: "muster/trigger",
  /** On a run: the tick of `repeat` that it serves. */
  tick: "muster/tick",
  /** On a run that a trigger or a change asked for: the JSON of what it answers, as a `Request`. */
  request: "muster/request",
  /** On a run: tells it to stop, because the next is due. */
  replaced: "muster/replaced",
} as const;

const run = z.object({
  name: z.string().describe("The object that is this run."),
  scheduledTime: instant.describe("Its tick, or else when it was created."),
  phase: text("Its phase."),
  reason: text("Why it is in that phase, in one word."),
  message: text("Its message."),
  startTime: time("When it was created."),
  completionTime: time("When it ended."),
});

export type Run = z.output<typeof run>;

export const runsStatus = {
  health: text(
    "With `repeat`: `Failing` if the last run failed, or else `Overdue` after `successDueTime`, or else `Healthy`.",
  ),
  runs: z.array(run).optional().meta({ title: "Run", description: "The runs that are kept, oldest first." }),
  lastRun: run
    .optional()
    .meta({ title: "Run", description: "The latest run that has ended, even if it is gone." }),
  lastSuccessTime: time("When a run last succeeded."),
  successDueTime: time("With `repeat`: the second tick after that, at which a success is overdue."),
  lastScheduleTime: time("With `repeat`: the tick of the last run."),
  nextScheduleTime: time("With `repeat`: the next tick."),
  lastMissedTime: time("With `repeat`: the last tick that got no run."),
  requestedRuns: int64(0).optional().describe("How many runs a trigger or a change has started."),
  lastTrigger: text("The value of the annotation `muster/trigger` that was last answered."),
};

export const healthColumn = { name: "Health", type: "string", jsonPath: ".status.health" };

export type RunsStatus = z.output<z.ZodObject<typeof runsStatus>> & { lastRevision?: string };

/** The values of the trigger and of the parent's revision that a run answers. */
export type Request = Pick<RunsStatus, "lastTrigger" | "lastRevision">;

/** A parent or a run, of either kind. */
export interface Repeatable extends KubeObject {
  status?: RunsStatus & {
    phase?: string;
    reason?: string;
    message?: string;
    completionTime?: string;
    observedGeneration?: number;
    conditions?: Condition[];
  };
}

/** The name of the run that a parent's `count`th trigger or change starts. */
export function requestedRunName({ metadata }: KubeObject, count: number): string {
  return `${metadata.name}-r${count}`;
}

export function isReplaced({ metadata }: KubeObject): boolean {
  return !!metadata.annotations?.[runAnnotations.replaced];
}

/** A cron line as a spec holds it. `parseCron` checks its syntax. */
export const cronLine = z.string().max(256);

export const repeat = z.strictObject({
  cron: cronLine.describe("When a run starts, in the syntax of `schedule.cron`."),
  overlap: z
    .enum(["Forbid", "Allow", "Replace"])
    .default("Forbid")
    .describe("When a run is due while the last goes on: wait for it, start anyway, or stop it first."),
  startingDeadlineSeconds: int64(1).optional().describe("How late a run may start. Any time if unset."),
  historyLimit: int32(1, 100).default(10).describe("How many ended runs are kept."),
});

export type Repeat = z.output<typeof repeat>;
