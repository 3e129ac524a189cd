import { allow, manageVerbs, readVerbs } from "../../kube/rbac.ts";
import { configMaps, events, jobs, pods } from "../../kube/resources.ts";
import { defineChecker, lacksDomain } from "../../manifests/checker.ts";
import type { Kind } from "../kind.ts";
import { batchApi, batches, reasons } from "./api/batch.ts";
import { infinispans, statefulSets } from "./api/clusters.ts";
import { batchSpec } from "./api/spec.ts";

export const batch: Kind = {
  name: "batch",
  api: batchApi,
  childApis: [],
  checker: defineChecker({
    resource: batches,
    spec: batchSpec,
    inspect: () => ({ errors: [] }),
    isMistypedApiVersion: lacksDomain,
    unservedKinds: ["Infinispan", "Cache", "Backup", "Restore", "Schema"],
  }),
  rights: [
    allow(batches, ["list", "watch", "delete"]),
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
  reference: { note: "The spec cannot be changed.", reasons: { "Reason of the conditions": reasons } },
  loadController: async () => (await import("./controller/reconciler.ts")).createReconciler,
  loadView: async () => (await import("./cli/view.ts")).batchView,
  loadRenderer: undefined,
};
