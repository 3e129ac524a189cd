import type { Client } from "../../../kube/client.ts";
import type { KubeObject, Pod } from "../../../kube/objects.ts";
import { pods } from "../../../kube/resources.ts";
import { watch } from "../../../kube/watch.ts";
import { annotations, labels } from "../../api/names.ts";
import { isRunning } from "../pod-agent.ts";

/** Whether a pod is this MiniCluster's, and not that of an earlier one of its name. This needs no status. */
function belongsTo({ metadata }: KubeObject, { spec }: Pod): boolean {
  return !!spec?.containers
    .flatMap(({ env = [] }) => env)
    .some(({ name, value }) => name === "MUSTER_OWNER" && value === metadata.uid);
}

/** Yields each lead pod once, when its main container runs, until the signal aborts. */
export async function* runningLeads(
  client: Client,
  cluster: KubeObject,
  signal: AbortSignal,
): AsyncGenerator<Pod> {
  const { namespace, name } = cluster.metadata;
  const labelSelector = `${labels.cluster}=${name},${annotations.completionIndex}=0`;
  const seen = new Set<string | undefined>();
  for await (const event of watch(client, pods, { namespace, labelSelector, signal })) {
    if (event.type === "failed" || event.type === "deleted") continue;
    for (const pod of event.type === "listed" ? event.objects : [event.object]) {
      if (
        !isRunning(pod) ||
        pod.metadata.deletionTimestamp ||
        !belongsTo(cluster, pod) ||
        seen.has(pod.metadata.uid)
      )
        continue;
      seen.add(pod.metadata.uid);
      yield pod;
    }
  }
}
