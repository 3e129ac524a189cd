import type { Kind } from "../kind.ts";
import { allow, manageVerbs, readVerbs } from "../kube/rbac.ts";
import { configMaps, events, jobs, pods, statefulSets } from "../kube/resources.ts";
import { defineChecker, lacksDomain } from "../manifests/checker.ts";
import { checkRules } from "../schema/rules.ts";
import { batchApi, batchCreationRules, batches, reasons } from "./api/batch.ts";
import { infinispans } from "./api/clusters.ts";
import { compileBatch, deploymentWarnings } from "./api/compile.ts";
import { batchSpec } from "./api/spec.ts";

export const batch: Kind = {
  name: "batch",
  api: batchApi,
  childApis: [],
  checker: defineChecker({
    resource: batches,
    spec: batchSpec,
    inspect: (object) => ({
      errors: [...checkRules(batchCreationRules, object), ...compileBatch(object.spec).problems],
    }),
    inspectAmong: ({ spec }) => ({ errors: [], warnings: deploymentWarnings(spec) }),
    isMistypedApiVersion: lacksDomain,
    unservedKinds: ["Infinispan", "Cache", "Backup", "Restore", "Schema"],
  }),
  rights: [
    allow(batches, [...manageVerbs, "delete"]),
    allow(batches, ["patch"], "/status"),
    ...[infinispans, statefulSets].map((resource) => allow(resource, readVerbs)),
    allow(jobs, manageVerbs),
    allow(configMaps, manageVerbs),
    allow(pods, ["list", "watch", "patch"]),
    allow(events, ["create", "list"]),
  ],
  admission: [],
  // The Infinispan operator may stay: it runs the clusters, and a Batch has one Job whichever operator creates it.
  upstream: undefined,
  reference: {
    note: "The spec cannot be changed, unless it has `rerunOnChange` or `repeat`.",
    reasons: { "Reason of the conditions": reasons },
  },
  loadController: async () => (await import("./controller/reconciler.ts")).createReconciler,
  loadView: async () => (await import("./cli/view.ts")).batchView,
  loadReporter: async () => (await import("./cli/report.ts")).batchReporter,
  loadRenderer: undefined,
};
