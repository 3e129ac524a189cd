import * as z from "zod";
import { cronLine } from "../../repeat/api.ts";
import { duration } from "../../schema/duration.ts";
import { flag, int64 } from "../../schema/fields.ts";
import type { Rule } from "../../schema/rules.ts";
import { isOn, isSet, withRules } from "../../schema/rules.ts";
import { condition } from "../triggers/schema.ts";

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
  cron: cronLine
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
