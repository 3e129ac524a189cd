import * as z from "zod";
import { duration } from "../../schema/duration.ts";
import { flag, int32, int64 } from "../../schema/fields.ts";
import type { Rule } from "../../schema/rules.ts";
import { isOn, isSet, withRules } from "../../schema/rules.ts";

function expression(description: string): z.ZodOptional<z.ZodNullable<z.ZodString>> {
  return z.string().max(4096).nullish().describe(description);
}

export const condition = withRules(
  z.strictObject({
    state: expression("An expression over the object's own jobs, such as `{{.NumSuccessfulJobs}} >= 3`."),
    metrics: expression(
      "A Grafana alert, in Frisbee's syntax. It holds while annotations say that it fires.",
    ),
    promql: expression("A query of the operator's Prometheus. It holds while it returns any series."),
  }),
  [
    {
      field: "promql",
      message: "promql cannot be combined with state or metrics",
      cel: `!${isSet("self", "promql")} || !(${isSet("self", "state")} || ${isSet("self", "metrics")})`,
      holds: ({ promql, state, metrics }) => !promql || !(state || metrics),
    },
  ],
);

export type ConditionSpec = z.output<typeof condition>;

const cron = z.string().max(256);

export const distribution = z.strictObject({
  name: z
    .enum(["constant", "uniform", "normal", "pareto", "default"])
    .describe("How the jobs are weighted. `default` is a Cluster's `defaultDistribution`."),
  histogram: z
    .strictObject({
      scale: z.number().describe("The first job with a share. 1 without `histogram`."),
      shape: z.number().describe("How fast the shares shrink. 0.1 without `histogram`."),
    })
    .optional()
    .describe("The parameters of `pareto`."),
});

export type Distribution = z.output<typeof distribution>;

const timeline = z.strictObject({
  total: duration().describe("The time from creation to the last job; with `constant`, between jobs."),
  distribution: distribution.describe("How the gaps between jobs are spread."),
});

export type Timeline = z.output<typeof timeline>;

const policies = [isOn("self", "sequential"), "has(self.cron)", "has(self.timeline)", "has(self.event)"];

const scheduleFields = z.strictObject({
  sequential: flag("One job at a time."),
  cron: cron
    .optional()
    .describe("One job for each tick: five fields, `@daily` and the like, or `@every 90s`."),
  timeline: timeline.optional().describe("Each job at its own point in time."),
  event: condition.optional().describe("Jobs start while this holds."),
  startingDeadlineSeconds: int64(0).optional().describe("How late a cron tick still counts. 60 if unset."),
});

export type Schedule = z.output<typeof scheduleFields>;

const scheduleRules: Rule<Schedule>[] = [
  {
    field: "",
    message: "exactly one of sequential, cron, timeline and event must be set",
    cel: `[${policies.join(", ")}].exists_one(isSet, isSet)`,
    holds: ({ sequential, cron, timeline, event }) =>
      [sequential, cron !== undefined, timeline, event].filter(Boolean).length === 1,
  },
  {
    field: "event",
    message: "event needs one of state, metrics and promql",
    cel: `!has(self.event) || ${["state", "metrics", "promql"].map((kind) => isSet("self.event", kind)).join(" || ")}`,
    holds: ({ event }) => !event || !!(event.state || event.metrics || event.promql),
  },
];

/** The schedule of a Cluster or a Cascade. */
export const groupSchedule = withRules(scheduleFields, scheduleRules);

/** The schedule of a Call. */
export const schedule = withRules(scheduleFields, [
  ...scheduleRules,
  {
    field: "timeline.distribution.name",
    message: "the distribution default has no meaning for a Call",
    cel: "!has(self.timeline) || self.timeline.distribution.name != 'default'",
    holds: ({ timeline }) => timeline?.distribution.name !== "default",
  },
]);

export const repeat = z.strictObject({
  cron: cron.describe("When a run starts, in the syntax of `schedule.cron`."),
  overlap: z
    .enum(["Forbid", "Allow", "Replace"])
    .default("Forbid")
    .describe("When a run is due while the last goes on: wait for it, start anyway, or stop it first."),
  startingDeadlineSeconds: int64(1).optional().describe("How late a run may start. Any time if unset."),
  historyLimit: int32(1, 100).default(10).describe("How many ended runs are kept."),
});

export type Repeat = z.output<typeof repeat>;
