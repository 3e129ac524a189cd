import * as z from "zod";
import type { KubeObject } from "../../../kube/objects.ts";
import { resource } from "../../../kube/resources.ts";
import { flag, int32, int64, text, textMap } from "../../../schema/fields.ts";
import { conditions, observedGeneration, time } from "../../../schema/status-fields.ts";
import { childRecord, isActive } from "../../children.ts";
import { lifecycle } from "../../lifecycle.ts";
import { apiVersion } from "../../names.ts";
import { keptTemplates } from "../../templated.ts";
import type { ScenarioSpec } from "./spec.ts";

const child = childRecord.extend({
  attempts: int32(0)
    .optional()
    .describe("How many children this place has had. Retries and resumptions count."),
  retries: int32(0).optional().describe("How many of `retries` it has used."),
  lastFailure: text("Why the attempt before this one failed."),
  outputs: textMap("Its outputs."),
  workSeconds: z
    .number()
    .optional()
    .describe("How long a MiniCluster's last attempt worked, to the millisecond."),
  cpuSeconds: z
    .number()
    .optional()
    .describe("A MiniCluster's CPU time, if the Scenario has at most 1,000 children."),
  peakMemoryBytes: int64(0).optional().describe("The peak memory of its fullest pod, on the same condition."),
});

export type StepChild = z.output<typeof child>;

export const stepPhases = [
  "Waiting",
  "Pending",
  "Running",
  "Success",
  "Failed",
  "Deleted",
  "Stopped",
  "Skipped",
] as const;
export type StepPhase = (typeof stepPhases)[number];

const step = z.object({
  name: z.string().describe("The action."),
  phase: z
    .enum(stepPhases)
    .describe("`Deleted` is by a Delete action. `Stopped` and `Skipped` follow the failure of another."),
  message: text("What it waits for, or why it failed."),
  creationTime: time("When its `depends` held."),
  startTime: time("When its first child's work began."),
  completionTime: time("When it ended."),
  assertion: z.enum(["Held", "Broken", "Unanswered"]).optional().describe("How its `assert` has fared."),
  oneShot: flag("Whether it only kills, and so is over as soon as it runs."),
  system: flag("Whether it is one of Frisbee's system Services, and not an action."),
  children: z
    .array(child)
    .optional()
    .describe(
      "An entry for each child so far, in the order of the matrix, whose last variable changes fastest.",
    ),
});

export type StepRecord = z.output<typeof step>;

export const scenarioStatus = z.object({
  ...lifecycle,
  steps: z.array(step).optional().describe("How each action went. It stays after the children have gone."),
  scheduledJobs: z
    .array(z.string())
    .optional()
    .describe("The names of the actions that have started, in order."),
  failure: z
    .object({ reason: z.string().describe("Its reason."), message: z.string().describe("Its message.") })
    .optional()
    .describe("The first failure. The phase shows it once the clean-up actions have ended."),
  completionTime: time("When it ended."),
  resumed: text("The value of the annotation `muster/resume` that was last acted on."),
  templates: keptTemplates,
  grafanaEndpoint: text("The host name of the system Service `grafana`, if it is published."),
  prometheusEndpoint: text("The same for `prometheus`."),
  dataviewerEndpoint: text("The same for `dataviewer`."),
  observedGeneration,
  conditions: conditions(
    "`Complete`, `Failed`, `InvalidSpec`, `Warning`, `OperatorOutdated`, and Frisbee's `AllJobsAreScheduled`, `AllJobsAreCompleted`, `UnexpectedTermination` and `AssertError`.",
  ),
});

export type ScenarioStatus = z.output<typeof scenarioStatus>;
export type StoredScenario = KubeObject & { spec?: Partial<ScenarioSpec>; status?: ScenarioStatus };

export const scenarios = resource<StoredScenario>(apiVersion, "Scenario");

/** A new value of this annotation resumes a Scenario that has failed. */
export const resumeAnnotation = "muster/resume";

/** On a sweep, this is the file that `--script` named, so that `resume` can tell if it has been mended. */
export const scriptFileAnnotation = "muster/script-file";

export const scenarioReasons = {
  Pending: "Actions are yet to start or to run. The message says what the first of them waits for.",
  OperatorOutdated: "The spec has something that only a newer operator knows.",
  AtLeastOneJobIsRunning: "Every action runs or has succeeded.",
  CleaningUp: "It is about to fail, and actions with `depends.finished` run first.",
  AllJobsAreSuccessful: "Every action succeeded, or was deleted by a Delete action.",
  AtLeastOneJobHasFailed: "An action failed.",
  AssertError: "An assertion was broken, or nothing answered it.",
  Failed: "The spec or a Template is invalid or not admitted, or a dependency can never hold.",
};

export function isResumeAsked({ metadata, status }: StoredScenario): boolean {
  const token = metadata.annotations?.[resumeAnnotation];
  return status?.phase === "Failed" && !!token && token !== status.resumed;
}

export function hasStepEnded({ phase }: StepRecord): boolean {
  return phase !== "Waiting" && !isActive({ phase });
}

export function countsAsSuccess({ phase }: StepRecord): boolean {
  return phase === "Success" || phase === "Deleted";
}

/** Whether a record says that its child was ended from outside. */
export function mustBeRemoved({ phase, reason }: StepChild): boolean {
  return phase === "Stopped" || reason === "TimedOut";
}
