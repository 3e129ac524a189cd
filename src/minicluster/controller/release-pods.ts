import { controllerOf } from "../../controller/ownership.ts";
import { hasEnded } from "../../controller/pods.ts";
import { replacedLabel } from "../../controller/stopping-pods.ts";
import { type Pod, timestamp } from "../../kube/objects.ts";
import { podConditions } from "../api/names.ts";
import type { ControllerContext } from "./context.ts";
import { endPatch, forEachPod, type PodPatch, patchPod, patchStatuses } from "./patch-pods.ts";
import type { Rank } from "./status/ranks.ts";

/** Marks a pod as one that nothing should wait for, not even a deletion of its Job in the foreground. */
function replacedPatch(pod: Pod): PodPatch {
  const ownerReferences = [{ uid: controllerOf(pod)!.uid, blockOwnerDeletion: false }];
  return { pod, metadata: { labels: { [replacedLabel]: "true" }, ownerReferences } };
}

/** Fails a pod so that the Job replaces it, whatever its node says of it later. */
export function lostPatch(pod: Pod, reason: string, message: string, now: number): PodPatch {
  const released = { type: podConditions.released, status: "True", reason, message };
  return endPatch(pod, message, {
    phase: "Failed",
    conditions: [{ ...released, lastTransitionTime: timestamp(now) }],
  });
}

/**
 * Gives up pods on unreachable nodes, and resolves with any warnings. One pass deletes a pod, and the next fails it.
 * The order matters, because its tasks may still be running. Kubernetes deletes a failed pod with no grace period, and
 * a node that returned would then kill the tasks at once. A pod that is being deleted already keeps its grace period.
 *
 * Such a pod stays until its node returns or is removed. Only `Replace` lets other work start before then.
 */
export async function releasePods(
  context: ControllerContext,
  ranks: Rank[],
  action: "Replace" | "Fail" | undefined,
): Promise<string[]> {
  const { client, caches, now } = context;
  const patches: PodPatch[] = [];
  await forEachPod(ranks, async ({ pod }) => {
    if (!pod.metadata.deletionTimestamp) return client.delete(caches.pods.kind, pod);
    const latest = action === "Replace" ? await patchPod(context, replacedPatch(pod)) : pod;
    const message = `its node ${pod.spec?.nodeName} was unreachable`;
    if (latest && !hasEnded(latest)) patches.push(lostPatch(latest, "NodeLost", message, now()));
  });
  return patchStatuses(context, patches);
}
