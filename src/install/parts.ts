import type * as k8s from "@kubernetes/client-node";
import type { ControllerName } from "../controller/election/lease-name.ts";
import { batchApi, batches } from "../kinds/batch/api/batch.ts";
import { statefulSets } from "../kinds/batch/controller/helm.ts";
import { infinispans } from "../kinds/batch/controller/infinispan.ts";
import { callApi, calls } from "../kinds/call/api/call.ts";
import { virtualObjectApi, virtualObjects } from "../kinds/call/api/virtual-object.ts";
import { miniClusterApi, miniClusters } from "../kinds/minicluster/api/minicluster.ts";
import { podGroups } from "../kinds/minicluster/controller/children/gang.ts";
import { frisbeeServices, serviceApi } from "../kinds/service/api/service.ts";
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
import type { CustomResource } from "../schema/custom-resource.ts";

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
export const parts: Record<ControllerName, { kinds: CustomResource[]; rules: k8s.V1PolicyRule[] }> = {
  minicluster: {
    kinds: [miniClusterApi],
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
    kinds: [callApi, virtualObjectApi],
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
    kinds: [serviceApi],
    rules: [
      allow(frisbeeServices, ["list", "watch", "patch"]),
      allow(frisbeeServices, ["patch"], "/status"),
      allow(pods, [...managed, "delete"]),
      allow(services, [...read, "create"]),
      allow(events, ["create", "list"]),
    ],
  },
  batch: {
    kinds: [batchApi],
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
