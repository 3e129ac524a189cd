import * as z from "zod";
import { batchSpec } from "../../../infinispan/api/spec.ts";
import { spec as miniClusterSpec } from "../../../minicluster/api/minicluster.ts";
import { duration } from "../../../schema/duration.ts";
import { dnsLabel, flag, int32, matching, shellName, text } from "../../../schema/fields.ts";
import { immutable, withRules } from "../../../schema/rules.ts";
import { embedded } from "../../../schema/structural.ts";
import { transfer, workspaceName } from "../../../workspace/api/spec.ts";
import { callSpec } from "../../call/api/spec.ts";
import { cascadeSpec } from "../../cascade/api/cascade.ts";
import { clusterSpec } from "../../cluster/api/cluster.ts";
import { anyValue, templateUse, testData } from "../../templated.ts";
import { condition } from "../../triggers/schema.ts";

const maximumActions = 200;
export const maximumPoints = 1_000;
/** The limit on the children of all actions together, which keeps the status within the API server's limit. */
export const maximumChildren = 2_000;

export const actionTypes = [
  "Service",
  "Cluster",
  "Chaos",
  "Cascade",
  "Call",
  "Delete",
  "MiniCluster",
  "Batch",
] as const;
export type ActionType = (typeof actionTypes)[number];

/** The field of an action that holds its body. */
export function bodyField(type: ActionType): Lowercase<ActionType> {
  return type.toLowerCase() as Lowercase<ActionType>;
}

const names = z.array(z.string().max(253)).max(maximumActions);

const depends = z.strictObject({
  running: names.optional().describe("Actions that must be running. A kill that has succeeded counts too."),
  ready: names.optional().describe("Actions that must be running, and whose pods must be ready."),
  success: names.optional().describe("Actions that must have succeeded."),
  finished: names
    .optional()
    .describe("Actions that must have ended in any way. This action then runs after a failure too."),
  after: duration().optional().describe("A time since the Scenario was created."),
});

const variable = z.strictObject({
  name: matching(shellName, "the name of a variable", 63).describe(
    "The variable that holds the value in the work's environment.",
  ),
  values: z.array(anyValue).min(1).max(maximumPoints).describe("Texts, numbers, or true and false."),
  field: z
    .string()
    .max(253)
    .optional()
    .describe("A field of the body that is also set to the value, such as `size` or `containers[0].image`."),
  linked: z
    .array(
      z.strictObject({
        field: z.string().min(1).max(253).describe("A field of the body, such as `tasks`."),
        values: z.array(anyValue).max(maximumPoints).describe("Its value for each of the variable's values."),
      }),
    )
    .max(8)
    .optional()
    .describe("Fields that change together with the variable, and have values of their own."),
});

export type Variable = z.output<typeof variable>;

const actionFields = z.strictObject({
  name: matching(dnsLabel, "lower-case letters, digits and dashes", 63).describe(
    "Its name, which no other action has.",
  ),
  action: z
    .enum(actionTypes)
    .describe("What it creates. The body is in the field of the same name, in lower case."),
  depends: depends
    .optional()
    .describe("What must hold, all at once, before it starts. It names only earlier actions."),
  assert: condition.optional().meta({
    title: "schedule.event",
    description:
      "From its start until `teardown`, `state` must stay true, and `metrics` or `promql` must not hold.",
  }),
  use: names.optional().describe("Actions whose outputs it gets as variables. It waits for their success."),
  matrix: z.array(variable).max(8).optional().describe("Makes a child for each combination of values."),
  concurrency: int32(1).optional().describe("How many of its children may run at once. All if unset."),
  failFast: z
    .boolean()
    .optional()
    .describe("If false, the other points still start after too many have failed."),
  retries: int32(0, 100).optional().describe("How often a child that fails is replaced with a new one."),
  timeout: duration().optional().describe("Fails and removes a child this long after its creation."),
  tolerate: z
    .strictObject({ failedJobs: z.int().min(1).optional().describe("How many of its children may fail.") })
    .optional()
    .describe("Without it, the first child that fails for good fails the action."),
  service: templateUse.optional().describe("One Service, from a Template."),
  chaos: embedded(templateUse, "service", "One fault, from a Template."),
  cluster: embedded(clusterSpec, "Cluster", "The spec of a [Cluster](cluster.md)."),
  cascade: embedded(cascadeSpec, "Cascade", "The spec of a [Cascade](cascade.md)."),
  call: embedded(callSpec, "Call", "The spec of a [Call](call.md)."),
  minicluster: embedded(miniClusterSpec, "MiniCluster", "The spec of a [MiniCluster](minicluster.md)."),
  batch: embedded(batchSpec, "Batch", "The spec of a [Batch](batch.md)."),
  delete: z
    .strictObject({ jobs: names.describe("The actions to remove. One that has ended is left alone.") })
    .optional()
    .describe("Ends other actions, which then count as successful."),
});

export type Action = z.output<typeof actionFields>;

const action = withRules(actionFields, [
  {
    field: "action",
    message: "an action needs the body that its type calls for, and no other",
    cel: actionTypes.map((type) => `(self.action == '${type}') == has(self.${bodyField(type)})`).join(" && "),
    holds: (each) => actionTypes.every((type) => (each.action === type) === !!each[bodyField(type)]),
  },
]);

const fields = z.strictObject({
  actions: z
    .array(action)
    .max(maximumActions)
    .describe("The steps. Each starts as soon as its `depends` holds."),
  testData: testData.optional().describe("A volume for every Service, those of Clusters included."),
  transfer: transfer
    .optional()
    .describe(
      "What the flags about files have asked for. With this, each MiniCluster starts with the files that those before it made.",
    ),
  workspace: workspaceName
    .optional()
    .describe("A lasting workspace for all of its MiniClusters, in place of a temporary one."),
  script: text(
    "Takes the place of `rawScript` in the MiniClusters that start from now on. `resume` sets it to a mended script.",
  ),
  suspend: flag("Starts and removes nothing until it is cleared. What runs goes on."),
  ttlSecondsAfterFinished: int32(0)
    .optional()
    .describe("Deletes the Scenario and its children this long after it ends, once its results are fetched."),
});

export type ScenarioSpec = z.output<typeof fields>;

export const scenarioSpec = withRules(
  fields,
  [],
  ["actions", "testData", "transfer", "workspace"].map((field) =>
    immutable(field, `${field} cannot be changed; delete the Scenario and create it again`),
  ),
);
