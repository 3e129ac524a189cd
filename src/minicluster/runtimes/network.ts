import { createHash } from "node:crypto";
import type { Child } from "../../controller/children.ts";
import type { Unstructured } from "../../kube/objects.ts";
import { networkPolicies } from "../../kube/resources.ts";
import { labels } from "../api/names.ts";
import type { Plan } from "../plan/plan.ts";

/**
 * The ports on which the lead accepts links, on which each pod answers its readiness probe, and that the runtime may use.
 * They are derived from the MiniCluster's UID, so that clusters on the host's network seldom share them, and are below
 * the node-port and ephemeral ranges.
 */
export function portsOf({ cluster, name }: Plan): { link: number; runtime: number; probe: number } {
  const digest = createHash("sha256")
    .update(cluster.metadata.uid ?? name)
    .digest();
  const link = 20_000 + (digest.readUInt16BE() % 3_333) * 3;
  return { link, runtime: link + 1, probe: link + 2 };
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
