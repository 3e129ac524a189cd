import type { Kind } from "../../kind.ts";
import { defineChecker } from "../../manifests/checker.ts";
import { chaosObjects } from "../chaos/api/chaos.ts";
import { chaosMeshCrd, faultPolicies, faultRights } from "../chaos/api/policy.ts";
import { groupReasons } from "../group/api/group.ts";
import { inspectGroup, renderGroup } from "../group/api/templates.ts";
import { groupRights } from "../group/rights.ts";
import { frisbeeController, isFrisbeeMistyped } from "../names.ts";
import { parameterUse } from "../templated.ts";
import type { CascadeSpec } from "./api/cascade.ts";
import { cascadeApi, cascadeProblems, cascadeSpec, cascades, chaosOfJob } from "./api/cascade.ts";

export const cascade: Kind = {
  name: "cascade",
  api: cascadeApi,
  childApis: [],
  isSupporting: true,
  isOptional: true,
  descendants: () => ["chaos"],
  checker: defineChecker({
    resource: cascades,
    spec: cascadeSpec,
    inspect: (object) => ({ errors: cascadeProblems(object, object.spec) }),
    inspectAmong: (object, others) => inspectGroup("chaos", object, others),
    untypedUse: parameterUse,
    isMistypedApiVersion: isFrisbeeMistyped,
  }),
  rights: [...groupRights(cascades, chaosObjects), ...faultRights],
  readsCrds: [chaosMeshCrd],
  admission: faultPolicies(cascades),
  upstream: frisbeeController,
  reference: { note: "Only `suspend` can be changed.", reasons: { "`status.reason`": groupReasons } },
  loadController: async () => (await import("./controller/reconciler.ts")).createReconciler,
  loadView: async () => (await import("../group/view.ts")).groupView(cascades, chaosObjects),
  loadReporter: async () => (await import("../group/report.ts")).groupReporter(cascades, { areFaults: true }),
  loadRenderer: () =>
    Promise.resolve((object, { others }) =>
      renderGroup(object, others, { resource: cascades, jobs: chaosObjects }, (prepared, index) =>
        chaosOfJob(prepared, object.spec as CascadeSpec, index),
      ),
    ),
};
