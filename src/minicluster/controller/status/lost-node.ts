import { conditionOf, deletionRequestedAt } from "../../../controller/pods.ts";
import { stopOverdueAt } from "../../../controller/stopping-pods.ts";
import type { Pod } from "../../../kube/objects.ts";

/** When a pod that is being deleted from a node is overdue, if it has not ended by then. */
export function overdueAt(pod: Pod): number | undefined {
  return pod.spec?.nodeName ? stopOverdueAt(pod) : undefined;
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
