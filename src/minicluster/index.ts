import type { Kind } from "../kind.ts";
import { allow, manageVerbs, readVerbs } from "../kube/rbac.ts";
import { claims, configMaps, events, jobs, pods, services } from "../kube/resources.ts";
import { runResources } from "../workspace/api/names.ts";
import { miniClusterApi, miniClusters } from "./api/minicluster.ts";
import { podGroups } from "./api/pod-groups.ts";
import { mutableFields } from "./api/spec-rules.ts";
import { reasons } from "./api/status.ts";
import { miniClusterChecker } from "./checker.ts";
import { miniClusterCommands } from "./cli/commands/index.ts";
import { runtimes } from "./runtimes/index.ts";

export const miniCluster: Kind = {
  name: "minicluster",
  api: miniClusterApi,
  childApis: [],
  checker: miniClusterChecker,
  rights: [
    allow(miniClusters, ["list", "watch", "delete"]),
    allow(miniClusters, ["patch"], "/status"),
    ...[jobs, configMaps, services].map((resource) => allow(resource, manageVerbs)),
    // These are for workspaces, and for an `after` that names a sweep.
    allow(configMaps, ["delete"]),
    allow(claims, ["get", "create"]),
    allow(runResources.Scenario, readVerbs),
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
  loadReporter: async () => (await import("./cli/report.ts")).miniClusterReporter,
  commands: miniClusterCommands,
  loadRenderer: async () => (await import("./controller/children/all.ts")).render,
};
