import type { Job } from "../../../kube/objects.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { specFields } from "../api/spec.ts";
import type { Context } from "./context.ts";
import { removeServicesPod } from "./provision.ts";
import { hasStopped, jobResult } from "./status/result.ts";

const retention = specFields.pick({ cleanup: true, ttlSecondsAfterFinished: true }).strip();

/** Stops what is left of a MiniCluster that has ended, and deletes it when that is due. */
export async function settle(
  context: Context,
  cluster: StoredMiniCluster,
  job: Job | undefined,
): Promise<number | undefined> {
  const { client, caches, now } = context;
  await removeServicesPod(context, cluster);
  if (job && !jobResult(job) && !job.metadata.deletionTimestamp && job.spec?.activeDeadlineSeconds !== 1) {
    // Unlike deletion, a deadline leaves a failed Job behind, for a queue and for scripts to see.
    const patch = { metadata: { uid: job.metadata.uid }, spec: { activeDeadlineSeconds: 1 } };
    caches.jobs.remember(await client.patch(caches.jobs.kind, job.metadata, patch));
  }
  const { cleanup, ttlSecondsAfterFinished } = retention.safeParse(cluster.spec).data ?? {};
  const seconds = cleanup ? 0 : ttlSecondsAfterFinished;
  // An object that never ran keeps its explanation, unless a time to live says otherwise.
  const isKept = cleanup && !cluster.status?.jobUID;
  if (seconds === undefined || isKept || (cleanup && job && !hasStopped(job))) return undefined;
  const remainingMs = Date.parse(cluster.status?.completionTime ?? "") + seconds * 1000 - now();
  if (remainingMs > 0) return remainingMs;
  await client.delete(caches.clusters.kind, cluster);
  return undefined;
}
