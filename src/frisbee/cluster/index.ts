import type { Kind } from "../../kind.ts";
import { defineChecker } from "../../manifests/checker.ts";
import { inspectGroup, renderGroup } from "../group/api/templates.ts";
import { groupRights } from "../group/rights.ts";
import { frisbeeController, isFrisbeeMistyped } from "../names.ts";
import { frisbeeServices } from "../service/api/service.ts";
import { parameterUse } from "../templated.ts";
import type { ClusterSpec } from "./api/cluster.ts";
import { clusterApi, clusterReasons, clusterSpec, clusters } from "./api/cluster.ts";
import { clusterProblems, serviceOfJob } from "./api/jobs.ts";

export const cluster: Kind = {
  name: "cluster",
  api: clusterApi,
  childApis: [],
  isSupporting: true,
  isOptional: true,
  descendants: () => ["service"],
  checker: defineChecker({
    resource: clusters,
    spec: clusterSpec,
    inspect: (object) => ({ errors: clusterProblems(object, object.spec) }),
    inspectAmong: (object, others) => inspectGroup("service", object, others),
    untypedUse: parameterUse,
    isMistypedApiVersion: isFrisbeeMistyped,
  }),
  rights: groupRights(clusters, frisbeeServices),
  admission: [],
  upstream: frisbeeController,
  reference: { note: "Only `suspend` can be changed.", reasons: { "`status.reason`": clusterReasons } },
  loadController: async () => (await import("./controller/reconciler.ts")).createReconciler,
  loadView: async () => (await import("../group/view.ts")).groupView(clusters, frisbeeServices),
  loadReporter: async () => (await import("../group/report.ts")).groupReporter(clusters),
  loadRenderer: () =>
    Promise.resolve((object, { others }) =>
      renderGroup(object, others, { resource: clusters, jobs: frisbeeServices }, (prepared, index) =>
        serviceOfJob(prepared, object.spec as ClusterSpec, index),
      ),
    ),
};
