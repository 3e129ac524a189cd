import type * as k8s from "@kubernetes/client-node";
import { miniClusters } from "../api/minicluster/kind.ts";
import {
  configMaps,
  events,
  jobs,
  leases,
  networkPolicies,
  pods,
  type Resource,
  secrets,
  services,
} from "../kube/resources.ts";
import { podGroups } from "../minicluster/children/gang.ts";

function allow({ apiVersion, plural }: Resource, verbs: string[], subresource = ""): k8s.V1PolicyRule {
  return {
    apiGroups: [apiVersion.includes("/") ? apiVersion.replace(/\/.*/, "") : ""],
    resources: [plural + subresource],
    verbs,
  };
}

const watched = ["get", "list", "watch", "create", "patch"];

/** All that the operator does. Bound in one namespace, it serves `muster operator --namespace`. */
export const operatorRole = {
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "ClusterRole",
  metadata: { name: "muster-operator" },
  rules: [
    allow(miniClusters, ["list", "watch", "delete"]),
    allow(miniClusters, ["patch"], "/status"),
    ...[jobs, configMaps, services].map((kind) => allow(kind, watched)),
    allow(pods, [...watched, "delete"]),
    allow(secrets, ["create"]),
    allow(networkPolicies, ["get", "create"]),
    ...Object.values(podGroups).map((kind) => allow(kind, ["get", "create", "patch"])),
    allow(events, ["create", "list"]),
    allow(leases, ["get", "create", "update", "patch"]),
  ],
};
