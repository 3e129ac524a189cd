import * as z from "zod";
import { resource } from "../../../kube/resources.ts";
import type { CustomResource } from "../../../schema/custom-resource.ts";
import { columns } from "../../../schema/custom-resource.ts";
import { flag, quantity } from "../../../schema/fields.ts";
import { withRules } from "../../../schema/rules.ts";
import { embedded } from "../../../schema/structural.ts";
import type { StoredGroup } from "../../group/api/group.ts";
import { groupEditRules, groupFields, groupReasons, groupStatus } from "../../group/api/group.ts";
import { apiVersion } from "../../names.ts";
import { distribution } from "../../schedule/schema.ts";
import { serviceSpec } from "../../service/api/service.ts";
import { testData } from "../../templated.ts";

const names = z.array(z.string().max(253)).max(1000).optional();

const fields = z.strictObject({
  ...groupFields,
  tolerate: z
    .strictObject({ failedJobs: z.int().min(1).optional().describe("How many Services may fail.") })
    .optional()
    .describe("Without it, the first failure fails the Cluster."),
  placement: z
    .strictObject({
      nodes: names.describe("The only nodes that the pods may run on."),
      collocate: flag("Puts all the pods on one node."),
      conflictsWith: names.describe("Actions whose pods must not share a node with these."),
    })
    .optional()
    .describe("Where the pods run. It replaces the Template's `affinity`."),
  resources: z
    .strictObject({
      total: z.record(z.string(), quantity).describe("`cpu` and `memory` for all the Services together."),
      distribution: distribution.optional().meta({
        title: "defaultDistribution",
        description: "How they are shared out. If unset, each Service gets the whole total.",
      }),
    })
    .optional()
    .describe("Sets the requests and limits of each Service's container `main`."),
  defaultDistribution: distribution
    .optional()
    .describe("What a distribution that is named `default` stands for."),
  testData: testData
    .optional()
    .describe("A volume for every Service. In a Scenario, the Scenario's takes its place."),
});

export type ClusterSpec = z.output<typeof fields>;

export const clusterSpec = withRules(
  fields,
  [
    {
      field: "resources",
      message: "resources cannot be combined with suspendWhen, which leaves the number of Services open",
      cel: "!has(self.resources) || !has(self.suspendWhen)",
      holds: ({ resources, suspendWhen }) => !resources || !suspendWhen,
    },
  ],
  groupEditRules("Cluster", fields.shape),
);

export const clusters = resource<StoredGroup>(apiVersion, "Cluster");

const status = groupStatus.extend({
  queuedJobs: embedded(
    z.array(serviceSpec),
    "ServiceSpec list",
    "Each job's rendered spec. Left out above 128 KiB.",
  ),
  defaultDistribution: z
    .array(z.number())
    .optional()
    .describe("Each job's share under `spec.defaultDistribution`."),
});

export const clusterReasons = {
  ...groupReasons,
  JobSuccessfulDespiteErrors: "Services failed, but no more than `tolerate` allows.",
  TooManyJobsHaveFailed: "More Services failed than `tolerate` allows.",
};

export const clusterApi: CustomResource = {
  resource: clusters,
  schema: z
    .object({ spec: clusterSpec, status: status.optional() })
    .meta({ description: "Makes several Services from one Template." }),
  columns: [columns.phase, columns.age, columns.message],
};
