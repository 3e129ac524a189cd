import { hasCondition } from "../../../controller/pods.ts";
import { ignoring } from "../../../kube/errors.ts";
import type { Job } from "../../../kube/objects.ts";
import type { Context } from "./context.ts";
import { hasCurrentProtocol, isUncounted, trackingFinalizer } from "./status/pod-end.ts";
import { isUp, leadOf, type Rank } from "./status/ranks.ts";
import { countedLosses } from "./status/replacement.ts";

/** Takes a pod out of the Job controller's count. Resolves with whether that was in time, before the pod had ended. */
async function untrack({ client, caches }: Context, { pod: { metadata } }: Rank): Promise<boolean> {
  const path = `/metadata/finalizers/${metadata.finalizers?.indexOf(trackingFinalizer)}`;
  const patch = [
    { op: "test", path: "/metadata/uid", value: metadata.uid },
    { op: "test", path: "/status/phase", value: "Running" },
    { op: "test", path, value: trackingFinalizer },
    { op: "remove", path },
  ];
  const patched = await client.patch(caches.pods.kind, metadata, patch).catch(ignoring(404, 422));
  if (patched) caches.pods.remember(patched);
  return !!patched;
}

/**
 * Has the Job replace evicted workers as soon as they have stopped. After each pod that it counts as failed, the Job
 * controller waits for 10 seconds, and twice as long after the next, while the other pods hold their nodes. That guards
 * against a pod that crashes again and again, which an eviction is not. So such a pod is taken out of the Job's count,
 * and the Job's `backoffLimit` is lowered in its place. Resolves with the Job as it then is.
 */
export async function skipBackOff(context: Context, job: Job, ranks: Rank[]): Promise<Job> {
  const lead = leadOf(ranks);
  const leaving = ranks.filter(
    ({ state, pod }) => (state === "Stopping" || state === "Lost") && isUncounted(pod),
  );
  const limit = job.spec?.backoffLimit ?? 0;
  if (!lead || !isUp(lead) || job.spec?.suspend || countedLosses(job) + leaving.length > limit) return job;
  let untracked = 0;
  for (const rank of leaving) {
    const { state, pod } = rank;
    const isEvicted =
      state === "Stopping" && hasCondition(pod, "DisruptionTarget") && hasCurrentProtocol(pod);
    if (isEvicted && pod.status?.phase === "Running" && (await untrack(context, rank))) untracked++;
  }
  if (untracked === 0) return job;
  const { client, caches } = context;
  const patch = { metadata: { uid: job.metadata.uid }, spec: { backoffLimit: limit - untracked } };
  return caches.jobs.remember(await client.patch(caches.jobs.kind, job.metadata, patch));
}
