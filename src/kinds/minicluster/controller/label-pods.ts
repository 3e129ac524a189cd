import { ignoring } from "../../../kube/errors.ts";
import type { Job } from "../../../kube/objects.ts";
import { annotations, labels } from "../api/names.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan.ts";
import { type Rank } from "./status/ranks.ts";
import { appliedSize } from "./update-job.ts";

interface PodMetadata {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

const concurrentPatches = 16;

/**
 * The labels and annotations that a pod should have. Every pod gets its index, a worker gets the lead's IP address,
 * and the lead gets the size to keep. It is unset if the patch should wait.
 */
function wantedMetadata(
  plan: Plan,
  job: Job,
  rank: Rank,
  leadIp: string | undefined,
): PodMetadata | undefined {
  const index = { [labels.index]: String(rank.index) };
  if (plan.isRemote) return { labels: index };
  if (rank.index === 0) {
    // A queue may admit fewer pods than were asked for.
    const size = plan.size === appliedSize(job) ? (job.spec?.parallelism ?? plan.size) : plan.size;
    const hasResized = size !== plan.initialSize || rank.pod.metadata.annotations?.[annotations.size];
    return { labels: index, annotations: hasResized ? { [annotations.size]: String(size) } : {} };
  }
  if (leadIp) return { labels: index, annotations: { [annotations.leadIp]: leadIp } };
  // The lead's address is usually a moment away, so a pod that is still starting waits for one patch with both.
  return rank.state === "Scheduling" || rank.state === "StartingContainers" ? undefined : { labels: index };
}

function lacks(present: Record<string, string> | undefined, wanted: Record<string, string> = {}): boolean {
  return Object.entries(wanted).some(([key, value]) => present?.[key] !== value);
}

/** Patches each live pod that lacks the labels or annotations of `wantedMetadata`. */
export async function labelPods(
  { client, caches }: Context,
  plan: Plan,
  job: Job,
  ranks: Rank[],
): Promise<void> {
  const alive = ranks.filter(({ state }) => !["Stopping", "Lost", "Failed", "Done"].includes(state));
  const leadIp = alive.find(({ index }) => index === 0)?.pod.status?.podIP;
  const pending = alive.flatMap((rank) => {
    const { metadata } = rank.pod;
    const wanted = wantedMetadata(plan, job, rank, leadIp);
    return wanted &&
      (lacks(metadata.labels, wanted.labels) || lacks(metadata.annotations, wanted.annotations))
      ? [{ metadata, wanted }]
      : [];
  });
  const queue = pending.values();
  const work = async (): Promise<void> => {
    for (const { metadata, wanted } of queue) {
      const patched = await client
        .patch(caches.pods.kind, metadata, { metadata: { uid: metadata.uid, ...wanted } })
        .catch(ignoring(404));
      if (patched) caches.pods.remember(patched);
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrentPatches, pending.length) }, work));
}
