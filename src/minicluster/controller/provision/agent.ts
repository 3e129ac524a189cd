import { shareAgent } from "../../../delivery/share.ts";
import { type KubeObject, keyOf } from "../../../kube/objects.ts";
import { ownerOf } from "../../../workspace/api/names.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { isFinal } from "../../api/status.ts";
import type { Context } from "../context.ts";

/** Makes sure of the agent's ConfigMaps for a MiniCluster. Set `isMissing` if a pod has found that one is gone. */
export function provideAgent(
  { client, caches }: Context,
  cluster: KubeObject,
  isMissing = false,
): Promise<void> {
  const { namespace } = cluster.metadata;
  const hasFinished = ({ name, uid }: { name: string; uid: string }): boolean => {
    const owner = caches.clusters.get(keyOf({ metadata: { namespace, name } }));
    return owner?.metadata.uid === uid && isFinal(owner.status?.phase);
  };
  return shareAgent(client, namespace, ownerOf(miniClusters, cluster), { isMissing, hasFinished });
}
