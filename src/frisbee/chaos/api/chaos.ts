import * as z from "zod";
import type { KubeObject } from "../../../kube/objects.ts";
import { resource } from "../../../kube/resources.ts";
import type { CustomResource } from "../../../schema/custom-resource.ts";
import { columns } from "../../../schema/custom-resource.ts";
import { text } from "../../../schema/fields.ts";
import { immutable, withRules } from "../../../schema/rules.ts";
import { conditions, observedGeneration, time } from "../../../schema/status-fields.ts";
import { lifecycle } from "../../lifecycle.ts";
import { apiVersion } from "../../names.ts";

const fields = z.strictObject({
  raw: z
    .string()
    .max(256 * 1024)
    .optional()
    .describe("One Chaos Mesh object, as YAML. It may select pods only in this namespace."),
});

export type ChaosSpec = z.output<typeof fields>;

export const chaosSpec = withRules(
  fields,
  [],
  [immutable("raw", "raw cannot be changed; delete the Chaos and create it again")],
);

const victim = z.object({ name: z.string().describe("The pod."), uid: text("Its UID.") });

export type Victim = z.output<typeof victim>;

const status = z.object({
  ...lifecycle,
  lastScheduleTime: time("When the pods were chosen, or the fault was handed to Chaos Mesh."),
  startTime: time("When the fault took effect."),
  completionTime: time("When it ended."),
  victims: z.array(victim).optional().describe("The pods of a kill. They are chosen once."),
  faultUID: text("The UID of Chaos Mesh's object, while that exists."),
  observedGeneration,
  conditions: conditions(
    "`Complete`, `Failed`, `InvalidSpec`, and Frisbee's `AllJobsAreCompleted` and `UnexpectedTermination`.",
  ),
});

export type ChaosStatus = z.output<typeof status>;
export type StoredChaos = KubeObject & { spec?: ChaosSpec; status?: ChaosStatus };

export const chaosObjects = resource<StoredChaos>(apiVersion, "Chaos", "chaos");

export const chaosReasons = {
  ExactlyOneJobIsPending: "The fault is yet to take effect. The message says what it waits for.",
  ExactlyOneJobIsRunning: "The fault is in effect, or is being removed.",
  ExactlyOneJobIsSuccessful: "The pods were killed, or the fault has had its `duration` and is removed.",
  ExactlyOneJobIsFailed: "It selected no pod, was never injected, or was paused or deleted.",
  Pending: "The API server refuses a request, which is tried again.",
  OperatorOutdated: "The spec has something that only a newer operator knows.",
  Failed: "The fault is invalid or not admitted, or it needs Chaos Mesh, which is not installed.",
};

export const chaosApi: CustomResource = {
  resource: chaosObjects,
  schema: z
    .object({ spec: chaosSpec, status: status.optional() })
    .meta({ description: "Injects one fault into pods of its namespace." }),
  columns: [columns.phase, columns.age, columns.message],
};
