import { conditionOf, deletionRequestedAt } from "../../../../controller/pods.ts";
import type { Pod } from "../../../../kube/objects.ts";

/** How long after a pod's grace period a working kubelet may still need to say that the pod has stopped. */
const stopMarginMs = 30_000;

/** When a pod that is being deleted is overdue, if it has not ended by then. */
export function overdueAt({ metadata, spec }: Pod): number | undefined {
  const { deletionTimestamp } = metadata;
  return deletionTimestamp && spec?.nodeName ? Date.parse(deletionTimestamp) + stopMarginMs : undefined;
}

/**
 * Since when the node of a pod that has not ended is known to be unreachable. It is read from the pod, so the operator
 * needs no right to Nodes. Kubernetes makes the pods of such a node unready and, unlike a kubelet, gives no reason.
 * A pod that was unready already shows nothing until it is evicted and then fails to stop.
 */
export function nodeLostSince(pod: Pod, now: number): number | undefined {
  const ready = conditionOf(pod, "Ready");
  if (pod.status?.phase === "Running" && ready?.status === "False" && !ready.reason)
    return Date.parse(ready.lastTransitionTime ?? "") || undefined;
  return now >= (overdueAt(pod) ?? Infinity) ? deletionRequestedAt(pod) : undefined;
}
