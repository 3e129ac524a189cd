import { createHash } from "node:crypto";
import type { Child } from "../../controller/children.ts";
import type { Unstructured } from "../../kube/objects.ts";
import { networkPolicies } from "../../kube/resources.ts";
import { labels } from "../api/names.ts";
import type { Plan } from "../controller/plan.ts";

/**
 * The first of the three ports that a runtime may use in the lead. It is derived from the MiniCluster's UID, so that
 * clusters on the host's network seldom share it, and is below the node-port and ephemeral ranges.
 */
export function leadPort({ cluster, name }: Plan): number {
  const digest = createHash("sha256")
    .update(cluster.metadata.uid ?? name)
    .digest();
  return 20_000 + (digest.readUInt16BE() % 3_333) * 3;
}

/** The port on which the pods pass an upload on. It is in the range below that of the lead's ports. */
export function uploadPort(plan: Plan): number {
  return leadPort(plan) - 10_000;
}

/** The port on which the lead takes a flood of output. */
export function floodPort(plan: Plan): number {
  return uploadPort(plan) + 1;
}

/**
 * A NetworkPolicy under which only the cluster's own pods can reach a launcher that has no authentication. Policies add
 * up, so opening any more than the ports that the user declared would undo a namespace's own restrictions.
 */
export function ownPodsPolicy(plan: Plan, launcher: string): Child {
  const declared = plan.spec.containers.flatMap(({ ports = [] }) => ports).map((port) => ({ port }));
  const fromOwnPods = { from: [{ podSelector: { matchLabels: { [labels.cluster]: plan.name } } }] };
  const spec = {
    podSelector: { matchLabels: { [labels.autoscaler]: plan.name } },
    policyTypes: ["Ingress"],
    ingress: [fromOwnPods, ...(declared.length > 0 ? [{ ports: declared }] : [])],
  };
  const object: Unstructured = { metadata: { name: `${plan.name}-${launcher}` }, spec };
  return { kind: networkPolicies, object };
}
