import * as z from "zod";
import type { KubeObject } from "../../../kube/objects.ts";
import type { Reader } from "../../../schema/expression.ts";
import { flag } from "../../../schema/fields.ts";
import type { Validation } from "../../../schema/rules.ts";
import { immutable } from "../../../schema/rules.ts";
import { conditions, observedGeneration, time } from "../../../schema/status-fields.ts";
import { childRecord } from "../../children.ts";
import { scheduleStatus } from "../../jobs/progress.ts";
import { lifecycle } from "../../lifecycle.ts";
import { resolveDefault } from "../../schedule/distribution.ts";
import type { Pacing } from "../../schedule/pacing.ts";
import { compilePacing } from "../../schedule/pacing.ts";
import type { Distribution, Timeline } from "../../schedule/schema.ts";
import { groupSchedule } from "../../schedule/schema.ts";
import { timelineOffsets } from "../../schedule/timeline.ts";
import { instancesOf, keptTemplates, parameters, templateUse } from "../../templated.ts";
import { condition } from "../../triggers/schema.ts";

/** What Clusters and Cascades share. Both are groups: they make a series of jobs from one Template. */

export const groupFields = {
  ...templateUse.shape,
  schedule: groupSchedule.optional().meta({
    title: "schedule",
    description: "Paces the jobs, as a [Call's](call.md#schedules) does. At once if unset.",
  }),
  suspend: flag("Starts nothing more until it is cleared."),
  suspendWhen: condition.optional().meta({
    title: "schedule.event",
    description: "Once this holds, no more jobs start. If it never does, the whole fails.",
  }),
};

export type GroupSpec = z.output<z.ZodObject<typeof groupFields>> & {
  tolerate?: { failedJobs?: number };
  defaultDistribution?: Distribution;
};

/** The rules that refuse an edit. CEL cannot see `inputs`, which has no type, so status keeps a copy of that. */
export function groupEditRules(kind: string, fields: object): Validation[] {
  return Object.keys(fields)
    .filter((field) => field !== "suspend" && field !== "inputs")
    .map((field) => immutable(field, `${field} cannot be changed; delete the ${kind} and create it again`));
}

export const groupStatus = z.object({
  ...lifecycle,
  results: z.array(childRecord).optional().describe("An entry for each job. Entry 0 is the job `<name>-1`."),
  ready: flag("Whether every job has started, and those that run are ready."),
  startTime: time("When the first job began its work."),
  ...scheduleStatus,
  inputs: z
    .array(parameters)
    .optional()
    .describe("`spec.inputs` as it was at the start, with its macros expanded."),
  templates: keptTemplates,
  observedGeneration,
  conditions: conditions(
    "`Complete`, `Failed`, `InvalidSpec`, `Warning`, `OperatorOutdated`, and Frisbee's `AllJobsAreScheduled`, `AllJobsAreCompleted` and `UnexpectedTermination`.",
  ),
});

export type GroupStatus = z.output<typeof groupStatus>;
export type StoredGroup = KubeObject & { spec?: unknown; status?: GroupStatus };

export const groupReasons = {
  Pending: "Jobs are yet to start or to run. The message says what they wait for.",
  OperatorOutdated: "The spec has something that only a newer operator knows.",
  SpawnUntilEvent: "Jobs are yet to start, and `suspendWhen` does not hold.",
  UntilCondition: "`suspendWhen` has held, and the jobs that had started go on.",
  AtLeastOneJobIsRunning: "Every job has started, and none waits.",
  AllJobsAreSuccessful: "Every job that was to run succeeded.",
  AtLeastOneJobHasFailed: "A job failed.",
  MaxInstancesReached: "Every job has run, and `suspendWhen` never held.",
  Failed: "The spec or its Template is invalid or not admitted, or a job could not be created.",
};

/** The spec's timeline, with the distribution that it stands for. */
export function timelineOf({ schedule, defaultDistribution }: GroupSpec): Timeline | undefined {
  const timeline = schedule?.timeline;
  return (
    timeline && { ...timeline, distribution: resolveDefault(timeline.distribution, defaultDistribution) }
  );
}

export function compileGroup(spec: GroupSpec, read: Reader): Pacing {
  read(["schedule", "timeline"], spec.schedule?.timeline, () =>
    timelineOffsets(timelineOf(spec)!, instancesOf(spec)),
  );
  return compilePacing(spec, read);
}
