import { setTimeout as sleep } from "node:timers/promises";
import { controllerOf } from "../../controller/ownership.ts";
import type { Client } from "../../kube/client.ts";
import type { Pod } from "../../kube/objects.ts";
import { pods } from "../../kube/resources.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { describeStatus } from "../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../api/minicluster.ts";
import { labels } from "../api/names.ts";
import { currentRanks, leadOf, mainContainerStatus, type Rank, ranksOf } from "../controller/status/ranks.ts";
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

/**
 * `submit --detach` returns once its upload is in the workspace, which is before the pods start. A command that needs
 * them waits here until the lead runs. It resolves with the MiniCluster as it is then.
 */
export async function awaitPodsAfterUpload(
  client: Client,
  given: StoredMiniCluster,
): Promise<StoredMiniCluster> {
  let cluster = given;
  for (let polls = 0; storedSpecOf(given).transfer?.upload; polls++) {
    const { phase = "Pending", reason } = cluster.status ?? {};
    const lead = leadOf(await listRanks(client, cluster));
    const isStarting = phase === "Starting" || (phase === "Pending" && reason !== "Dependency");
    if (!isStarting || (lead && hasRun(lead.pod))) break;
    if (polls === 4)
      printStderr(`muster: waiting for the pods of ${cluster.metadata.name} (${describeStatus(cluster)})`);
    await sleep(500);
    const latest = await client.get(miniClusters, cluster.metadata);
    if (latest?.metadata.uid !== given.metadata.uid) throw new Error(`${given.metadata.name} was deleted`);
    cluster = latest!;
  }
  return cluster;
}
