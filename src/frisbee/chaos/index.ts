import type { Kind } from "../../kind.ts";
import { allow, readVerbs } from "../../kube/rbac.ts";
import { events, pods } from "../../kube/resources.ts";
import { defineChecker } from "../../manifests/checker.ts";
import { clusters } from "../cluster/api/cluster.ts";
import { frisbeeController, isFrisbeeMistyped } from "../names.ts";
import { frisbeeServices } from "../service/api/service.ts";
import { chaosApi, chaosObjects, chaosReasons, chaosSpec } from "./api/chaos.ts";
import { chaosMeshResources, parseFault } from "./api/fault.ts";
import { chaosMeshCrd, faultPolicies } from "./api/policy.ts";

export const chaos: Kind = {
  name: "chaos",
  api: chaosApi,
  childApis: [],
  isSupporting: true,
  isOptional: true,
  checker: defineChecker({
    resource: chaosObjects,
    spec: chaosSpec,
    inspect: ({ metadata, spec }) => ({
      errors: parseFault(spec.raw, metadata.namespace || undefined).problems,
    }),
    isMistypedApiVersion: isFrisbeeMistyped,
  }),
  rights: [
    allow(chaosObjects, ["list", "watch", "patch"]),
    allow(chaosObjects, ["patch"], "/status"),
    allow(pods, ["get", "list", "delete"]),
    ...[frisbeeServices, clusters].map((resource) => allow(resource, readVerbs)),
    ...chaosMeshResources.map((resource) => allow(resource, [...readVerbs, "create", "delete"])),
    allow(events, ["create"]),
  ],
  readsCrds: [chaosMeshCrd],
  admission: faultPolicies(chaosObjects),
  upstream: frisbeeController,
  reference: {
    note: "The spec cannot be changed. The [guide](../experiments.md#faults) lists the faults.",
    reasons: { "`status.reason`": chaosReasons },
  },
  loadController: async () => (await import("./controller/reconciler.ts")).createReconciler,
  loadView: async () => (await import("./cli/view.ts")).chaosView,
  loadReporter: async () => (await import("./cli/view.ts")).chaosReporter,
  loadRenderer: async () => (await import("./controller/reconciler.ts")).render,
};
