import type { Kind } from "../../kind.ts";
import { allow, manageVerbs, readVerbs } from "../../kube/rbac.ts";
import { events, pods, replicaSets, statefulSets } from "../../kube/resources.ts";
import { defineChecker, lacksDomain } from "../../manifests/checker.ts";
import { miniClusters } from "../../minicluster/api/minicluster.ts";
import { checkRules } from "../../schema/rules.ts";
import { clusters } from "../cluster/api/cluster.ts";
import { frisbeeController, unservedKinds } from "../names.ts";
import { frisbeeServices } from "../service/api/service.ts";
import { callApi, callCreationRules, calls } from "./api/call.ts";
import { compileCall } from "./api/compile.ts";
import { execPolicy } from "./api/exec-policy.ts";
import { callSpec } from "./api/spec.ts";
import { jobReasons, reasons } from "./api/status.ts";
import { virtualObjectApi, virtualObjects } from "./api/virtual-object.ts";
import { callWarnings } from "./api/warnings.ts";
export const call: Kind = {
  name: "call",
  api: callApi,
  childApis: [virtualObjectApi],
  checker: defineChecker({
    resource: calls,
    spec: callSpec,
    inspect: (object) => {
      const { compiled, problems } = compileCall(object.spec);
      return {
        errors: [...checkRules(callCreationRules, object), ...problems],
        warnings: callWarnings(compiled),
      };
    },
    isMistypedApiVersion: lacksDomain,
    unservedKinds,
  }),
  rights: [
    allow(calls, [...manageVerbs, "delete"]),
    allow(virtualObjects, [...readVerbs, "create", "delete"]),
    ...[calls, virtualObjects].map((resource) => allow(resource, ["patch"], "/status")),
    ...[pods, frisbeeServices, miniClusters].map((resource) => allow(resource, readVerbs)),
    allow(clusters, ["get"]),
    ...[replicaSets, statefulSets].map((resource) => allow(resource, ["list"])),
    // An exec over a WebSocket begins with a GET.
    allow(pods, ["get", "create"], "/exec"),
    allow(events, ["create"]),
  ],
  admission: [execPolicy],
  upstream: frisbeeController,
  reference: {
    note: "The [guide](../call.md) says what can be changed.",
    sections: { Schedules: /^(schedule|repeat)\./ },
    reasons: { "`status.reason`": reasons, "`results[].reason`": jobReasons },
  },
  loadController: async () => (await import("./controller/reconciler.ts")).createReconciler,
  loadView: async () => (await import("./cli/view.ts")).callView,
  loadReporter: async () => (await import("./cli/report.ts")).callReporter,
  loadRenderer: undefined,
};
