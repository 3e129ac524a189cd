import { ignoring } from "../../../kube/errors.ts";
import type { Pod } from "../../../kube/objects.ts";
import { pathOf } from "../../../kube/resources.ts";
import type { ControllerContext } from "./context.ts";

/** A strategic merge patch for one pod. That form changes one condition and leaves the kubelet's alone. */
export interface PodPatch {
  pod: Pod;
  metadata?: {
    labels?: Record<string, string>;
    annotations?: Record<string, string | null>;
    resourceVersion?: string;
  };
  status?: Pod["status"];
}

const concurrentPatches = 16;

/** Applies patches to pods, a few at a time. A pod that is gone is no error. */
export async function patchPods({ client, caches }: ControllerContext, patches: PodPatch[]): Promise<void> {
  const queue = patches.values();
  const work = async (): Promise<void> => {
    for (const { pod, metadata, status } of queue) {
      const patched = await client.transport
        .json<Pod>({
          method: "PATCH",
          path: pathOf(caches.pods.kind, { ...pod.metadata, subresource: status && "status" }),
          headers: { "Content-Type": "application/strategic-merge-patch+json" },
          body: { metadata: { uid: pod.metadata.uid, ...metadata }, status },
        })
        .catch(ignoring(404));
      if (patched) caches.pods.remember(patched);
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrentPatches, patches.length) }, work));
}
