import { Cache } from "../../../../controller/cache.ts";
import type { Client } from "../../../../kube/client.ts";
import { ignoring } from "../../../../kube/errors.ts";
import { keyOf, type Pod } from "../../../../kube/objects.ts";
import { pods } from "../../../../kube/resources.ts";
import { quietLog } from "../../../../terminal/terminal.ts";
import { describeStatus } from "../../../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster } from "../../../api/minicluster.ts";
import { annotations, labels } from "../../../api/names.ts";
import { isFinal } from "../../../api/status.ts";
import { watchStatus } from "../../live-status.ts";
import { isRunning } from "../../pod-agent.ts";
import { ranksIn } from "../../ranks.ts";

/** Where the connections of `muster forward` go at one moment: to a pod, or nowhere yet, or nowhere ever again. */
export type Destination =
  { state: "up"; pod: Pod } | { state: "awaited"; why: string } | { state: "over"; why: string };

/** Watches a MiniCluster and the pods of one rank. It needs no operator, and the pods of failed work count while they are held. */
export async function watchDestination(
  client: Client,
  cluster: StoredMiniCluster,
  rank: number,
  signal: AbortSignal,
): Promise<() => Destination> {
  const { namespace, name, uid } = cluster.metadata;
  const options = { namespace, ownerKey: (): string => "", onChange: (): void => undefined };
  const clusters = new Cache(miniClusters, { ...options, fieldSelector: `metadata.name=${name}` });
  const labelSelector = `${labels.cluster}=${name},${annotations.completionIndex}=${rank}`;
  const members = new Cache(pods, { ...options, labelSelector });
  const [live] = await Promise.all([
    watchStatus(client, { namespace, name, signal }).catch(ignoring(403)),
    clusters.start(client, quietLog, signal),
    members.start(client, quietLog, signal),
  ]);
  return () => {
    const stored = clusters.get(keyOf(cluster));
    if (!stored || stored.metadata.uid !== uid) return { state: "over", why: `${name} was deleted` };
    const latest = live?.(stored) ?? stored;
    const { phase, heldUntil } = latest.status ?? {};
    const pod = ranksIn(latest, members.ownedBy("")).findLast(
      (each) => isRunning(each.pod) && each.state !== "NodeLost",
    )?.pod;
    if (isFinal(phase) && !(heldUntil && pod))
      return { state: "over", why: `${name} has ended (${describeStatus(latest)})` };
    return pod ? { state: "up", pod } : { state: "awaited", why: describeStatus(latest) };
  };
}
