import { hasStatus, ignoring, messageOf } from "../../kube/errors.ts";
import type { Pod } from "../../kube/objects.ts";
import { pathOf } from "../../kube/resources.ts";
import { annotations } from "../api/names.ts";
import type { ControllerContext } from "./context.ts";

/** A strategic merge patch for one pod. That form changes one condition and leaves the kubelet's alone. */
export interface PodPatch {
  pod: Pod;
  metadata?: {
    labels?: Record<string, string>;
    annotations?: Record<string, string | null>;
    ownerReferences?: { uid: string; blockOwnerDeletion: boolean }[];
    resourceVersion?: string;
  };
  status?: Pod["status"];
}

const concurrentRequests = 16;

/** Makes a request about each of many pods, a few at a time. */
export async function forEachPod<T>(items: T[], request: (item: T) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  const work = async (): Promise<void> => {
    for (const item of queue) await request(item);
  };
  await Promise.all(Array.from({ length: Math.min(concurrentRequests, items.length) }, work));
}

/** Resolves with the patched pod, or with nothing if it is gone. */
export async function patchPod(
  { client, caches }: ControllerContext,
  { pod, metadata, status }: PodPatch,
): Promise<Pod | undefined> {
  const patched = await client.transport
    .json<Pod>({
      method: "PATCH",
      path: pathOf(caches.pods.kind, { ...pod.metadata, subresource: status && "status" }),
      headers: { "Content-Type": "application/strategic-merge-patch+json" },
      body: { metadata: { uid: pod.metadata.uid, ...metadata }, status },
    })
    .catch(ignoring(404));
  if (patched) caches.pods.remember(patched);
  return patched;
}

export function patchPods(context: ControllerContext, patches: PodPatch[]): Promise<void> {
  return forEachPod(patches, (patch) => patchPod(context, patch));
}

/**
 * Gives a pod a final phase, unless it has changed meanwhile. The Job controller then counts it, and the kubelet stops
 * what still runs in it and keeps its log. The annotation makes the kubelet look at once.
 */
export function endPatch(pod: Pod, why: string, status: PodPatch["status"]): PodPatch {
  const { resourceVersion } = pod.metadata;
  return { pod, metadata: { resourceVersion, annotations: { [annotations.ended]: why } }, status };
}

/** Applies patches of status. If the operator's role is too old to allow them, it resolves with a warning. */
export async function patchStatuses(context: ControllerContext, patches: PodPatch[]): Promise<string[]> {
  try {
    await patchPods(context, patches);
    return [];
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return [
      `the operator may not write the status of pods: ${messageOf(error).replace(/^pods "[^"]*" is forbidden: /, "")}`,
    ];
  }
}
