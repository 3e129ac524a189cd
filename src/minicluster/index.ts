import type { Kind } from "../kind.ts";
import { allow, manageVerbs } from "../kube/rbac.ts";
import { configMaps, events, jobs, pods, services } from "../kube/resources.ts";
import { defineChecker } from "../manifests/checker.ts";
import { checkRules } from "../schema/rules.ts";
import { creationRules } from "./api/creation-rules.ts";
import { formerFields } from "./api/former-fields.ts";
import { miniClusterApi, miniClusters, spec } from "./api/minicluster.ts";
import { podGroups } from "./api/pod-groups.ts";
import { mutableFields } from "./api/spec-rules.ts";
import { reasons } from "./api/status.ts";
import { oldApiVersion } from "./api/v1alpha1.ts";
import { warningsFor } from "./api/warnings.ts";
import { runtimes } from "./runtimes/index.ts";

export const miniCluster: Kind = {
  name: "minicluster",
  api: miniClusterApi,
  childApis: [],
  checker: defineChecker({
    resource: miniClusters,
    spec,
    inspect: (cluster) => ({
      errors: checkRules(creationRules, cluster),
      warnings: warningsFor(cluster.spec, cluster.metadata.name),
    }),
    // No other project has a kind of this name.
    isMistypedApiVersion: () => true,
    formerVersions: [oldApiVersion],
    formerFields,
  }),
  rights: [
    allow(miniClusters, ["list", "watch", "delete"]),
    allow(miniClusters, ["patch"], "/status"),
    ...[jobs, configMaps, services].map((resource) => allow(resource, manageVerbs)),
    allow(pods, [...manageVerbs, "delete"]),
    allow(pods, ["patch"], "/status"),
    allow(pods, ["get"], "/log"),
    // Several runtimes need the same right.
    ...new Map(
      Object.values(runtimes).flatMap(({ rights }) =>
        rights.map((rule) => [JSON.stringify(rule), rule] as const),
      ),
    ).values(),
    ...Object.values(podGroups).map((resource) => allow(resource, ["get", "create", "patch"])),
    allow(events, ["create", "list", "watch"]),
  ],
  admission: [],
  upstream: {
    name: "the Flux Operator",
    // ControlPlane's image of the same name is for Flux CD, which is another project.
    image: /(?<!controlplane[^/]*)\/flux-operator([:@]|$)/,
    lease: "14dde902.flux-framework.org",
  },
  reference: {
    note: `Only ${mutableFields.map((field) => `\`${field}\``).join(", ")} can be changed.`,
    sections: { Containers: /^containers\[/, Flux: /^flux\./, Pods: /^pod(Template)?\./ },
    reasons: { "`status.reason`": reasons },
  },
  loadController: async () => (await import("./controller/reconciler.ts")).createReconciler,
  loadView: async () => (await import("./cli/view.ts")).miniClusterView,
  loadRenderer: async () => (await import("./controller/children/all.ts")).render,
};
