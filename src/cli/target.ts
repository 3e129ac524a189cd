import { miniClusters, type StoredMiniCluster } from "../api/minicluster/kind.ts";
import { labels } from "../api/minicluster/names.ts";
import type { Client } from "../kube/client.ts";
import type { Pod } from "../kube/objects.ts";
import { pods } from "../kube/resources.ts";
import { currentRanks, type Rank, ranksOf } from "../minicluster/status/ranks.ts";
import { controllerOf } from "../runtime/ownership.ts";
import { InputError } from "./failure.ts";

const kindNames = /^(mc|miniclusters?)(\.flux-framework\.org)?$/i;

/** The name in `KIND/NAME` or `NAME`. */
function targetName(target: string): string {
  const [name = "", kind, ...rest] = target.split("/").reverse();
  if (!name || rest.length > 0) throw new InputError(`"${target}" is neither KIND/NAME nor NAME`);
  if (kind !== undefined && !kindNames.test(kind))
    throw new InputError(`unknown kind "${kind}"; use minicluster/${name}`);
  return name;
}

export async function findCluster(
  client: Client,
  namespace: string,
  target: string,
): Promise<StoredMiniCluster> {
  const name = targetName(target);
  // A list, since it tells a missing CRD from a missing object.
  const [cluster] = await client.list(miniClusters, { namespace, fieldSelector: `metadata.name=${name}` });
  if (!cluster) throw new Error(`there is no MiniCluster ${name} in the namespace ${namespace}`);
  return cluster;
}

export function ranksIn({ status }: StoredMiniCluster, candidates: Pod[]): Rank[] {
  return ranksOf(candidates.filter((pod) => status?.jobUID && controllerOf(pod)?.uid === status.jobUID));
}

export async function listRanks(client: Client, cluster: StoredMiniCluster): Promise<Rank[]> {
  const { namespace, name } = cluster.metadata;
  return ranksIn(cluster, await client.list(pods, { namespace, labelSelector: `${labels.cluster}=${name}` }));
}

export function standingOf({ status }: StoredMiniCluster): string {
  return status?.phase
    ? `${status.phase}: ${status.message}`
    : "no operator has seen it; start one with `muster operator`";
}

export async function findRank(client: Client, cluster: StoredMiniCluster, index: number): Promise<Rank> {
  const rank = currentRanks(await listRanks(client, cluster)).find((rank) => rank.index === index);
  if (!rank) throw new Error(`rank ${index} of ${cluster.metadata.name} has no pod (${standingOf(cluster)})`);
  return rank;
}
