import { controllerOf } from "../../controller/ownership.ts";
import type { Client } from "../../kube/client.ts";
import type { Pod } from "../../kube/objects.ts";
import { pods } from "../../kube/resources.ts";
import { describeStatus } from "../../terminal/view.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { labels } from "../api/names.ts";
import { currentRanks, mainContainerStatus, type Rank, ranksOf } from "../controller/status/ranks.ts";
import { isRunning } from "./pod-agent.ts";

/** The ranks among `candidates` that belong to the Job which the MiniCluster's status records. */
export function ranksIn({ status }: StoredMiniCluster, candidates: Pod[]): Rank[] {
  return ranksOf(candidates.filter((pod) => status?.jobUID && controllerOf(pod)?.uid === status.jobUID));
}

export async function listRanks(client: Client, cluster: StoredMiniCluster): Promise<Rank[]> {
  const { namespace, name } = cluster.metadata;
  return ranksIn(cluster, await client.list(pods, { namespace, labelSelector: `${labels.cluster}=${name}` }));
}

/** The newest pod with this index. It throws if there is none. */
export async function findRank(client: Client, cluster: StoredMiniCluster, index: number): Promise<Rank> {
  const rank = currentRanks(await listRanks(client, cluster)).find((rank) => rank.index === index);
  if (!rank)
    throw new Error(`rank ${index} of ${cluster.metadata.name} has no pod (${describeStatus(cluster)})`);
  return rank;
}

/** Whether the pod's main container has started, and so has a log. */
export function hasRun(pod: Pod): boolean {
  const { running, terminated } = mainContainerStatus(pod)?.state ?? {};
  return !!running || (!!terminated?.containerID && terminated.reason !== "StartError");
}

/** The pod with this index, whose main container must be running. */
export async function findRunningRank(
  client: Client,
  cluster: StoredMiniCluster,
  index: number,
): Promise<Rank> {
  const rank = await findRank(client, cluster, index);
  if (!isRunning(rank.pod)) throw new Error(`rank ${index} is not running (${describeStatus(cluster)})`);
  return rank;
}

/** The indexes that a cluster should have, and whose pods have not joined it. */
export function missingIndexes({ status }: StoredMiniCluster, ranks: Rank[]): number[] {
  const joined = new Set(ranks.filter(({ state }) => state === "Ready").map(({ index }) => index));
  return Array.from({ length: status?.size ?? 0 }, (_, index) => index).filter((index) => !joined.has(index));
}

/** The pods whose main containers run. It throws if there are none. */
export async function listRunningRanks(client: Client, cluster: StoredMiniCluster): Promise<Rank[]> {
  const ranks = currentRanks(await listRanks(client, cluster)).filter(({ pod }) => isRunning(pod));
  if (ranks.length === 0)
    throw new Error(`${cluster.metadata.name} has no running pod (${describeStatus(cluster)})`);
  return ranks;
}
