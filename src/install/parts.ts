import type * as k8s from "@kubernetes/client-node";
import { batches, batchKind } from "../api/batch/kind.ts";
import type { ControllerName } from "../api/controllers.ts";
import { callKind, calls } from "../api/frisbee/call.ts";
import { frisbeeServices, serviceKind } from "../api/frisbee/service.ts";
import { virtualObjectKind, virtualObjects } from "../api/frisbee/virtual-object.ts";
import type { Kind } from "../api/kind.ts";
import { miniClusterKind, miniClusters } from "../api/minicluster/kind.ts";
import { statefulSets } from "../batch/helm.ts";
import { infinispans } from "../batch/infinispan.ts";
import {
  configMaps,
  events,
  jobs,
  networkPolicies,
  pods,
  type Resource,
  secrets,
  services,
} from "../kube/resources.ts";
import { podGroups } from "../minicluster/children/gang.ts";

function groupOf({ apiVersion }: Resource): string {
  return apiVersion.includes("/") ? apiVersion.replace(/\/.*/, "") : "";
}

export function definitionName(kind: Resource): string {
  return `${kind.plural}.${groupOf(kind)}`;
}

export function allow(kind: Resource, verbs: string[], subresource = ""): k8s.V1PolicyRule {
  return { apiGroups: [groupOf(kind)], resources: [kind.plural + subresource], verbs };
}

export const read = ["get", "list", "watch"];
const managed = [...read, "create", "patch"];

/** What each controller serves, and all that it does. */
export const parts: Record<ControllerName, { kinds: Kind[]; rules: k8s.V1PolicyRule[] }> = {
  minicluster: {
    kinds: [miniClusterKind],
    rules: [
      allow(miniClusters, ["list", "watch", "delete"]),
      allow(miniClusters, ["patch"], "/status"),
      ...[jobs, configMaps, services].map((kind) => allow(kind, managed)),
      allow(pods, [...managed, "delete"]),
      allow(secrets, ["create"]),
      allow(networkPolicies, ["get", "create"]),
      ...Object.values(podGroups).map((kind) => allow(kind, ["get", "create", "patch"])),
      allow(events, ["create", "list"]),
    ],
  },
  call: {
    kinds: [callKind, virtualObjectKind],
    rules: [
      allow(calls, [...managed, "delete"]),
      allow(virtualObjects, [...read, "create", "delete"]),
      ...[calls, virtualObjects].map((kind) => allow(kind, ["patch"], "/status")),
      ...[pods, frisbeeServices, miniClusters].map((kind) => allow(kind, read)),
      // An exec over a WebSocket begins with a GET.
      allow(pods, ["get", "create"], "/exec"),
      allow(events, ["create"]),
    ],
  },
  service: {
    kinds: [serviceKind],
    rules: [
      allow(frisbeeServices, ["list", "watch", "patch"]),
      allow(frisbeeServices, ["patch"], "/status"),
      allow(pods, [...managed, "delete"]),
      allow(services, [...read, "create"]),
      allow(events, ["create", "list"]),
    ],
  },
  batch: {
    kinds: [batchKind],
    rules: [
      allow(batches, ["list", "watch", "delete"]),
      allow(batches, ["patch"], "/status"),
      ...[infinispans, statefulSets].map((kind) => allow(kind, read)),
      allow(jobs, managed),
      allow(configMaps, managed),
      allow(pods, ["list", "watch", "patch"]),
      allow(events, ["create", "list"]),
    ],
  },
};
