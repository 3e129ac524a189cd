import type { StoredMiniCluster } from "../api/minicluster/kind.ts";
import { recordFinalizer } from "../api/minicluster/names.ts";
import { isFinal } from "../api/minicluster/status.ts";
import { ignoring } from "../kube/errors.ts";
import { recordEvent } from "../runtime/events.ts";
import { isOwnedBy } from "../runtime/ownership.ts";
import { writeStatus } from "../runtime/status.ts";
import { settle } from "./aftermath.ts";
import type { Context } from "./context.ts";
import { observe } from "./observe.ts";
import { ownChild } from "./provision.ts";
import { noticesOf } from "./status/notices.ts";
import { statusOf } from "./status/status.ts";

/** Changes within one phase are merged, so that a thousand pods do not cost a thousand writes. */
const statusIntervalMs = 1_000;

/** Lets a Job be deleted, once its MiniCluster's status shows that it existed or the MiniCluster is gone. */
async function releaseJob({ client, caches }: Context, key: string): Promise<void> {
  const job = caches.jobs.get(key);
  const cluster = caches.clusters.get(key);
  const position = job?.metadata.finalizers?.indexOf(recordFinalizer) ?? -1;
  if (!job || position < 0) return;
  if (cluster && isOwnedBy(job, cluster) && !cluster.status?.jobUID && !cluster.metadata.deletionTimestamp)
    return;
  const path = `/metadata/finalizers/${position}`;
  const patch = [
    { op: "test", path: "/metadata/uid", value: job.metadata.uid },
    { op: "test", path, value: recordFinalizer },
    { op: "remove", path },
  ];
  const released = await client.patch(caches.jobs.kind, job.metadata, patch).catch(ignoring(404));
  if (released) caches.jobs.remember(released);
}

/** The Flux Operator writes conditions but no phase. What it started may have run already. */
function wasStartedElsewhere({ status }: StoredMiniCluster): boolean {
  return (
    !status?.phase &&
    !!status?.conditions?.some(({ type, status }) => type === "JobMiniClusterReady" && status === "True")
  );
}

async function advance(context: Context, cluster: StoredMiniCluster): Promise<number | undefined> {
  const { client, caches, memo, now } = context;
  const finding = await observe(context, cluster);
  const previous = cluster.status;
  const status = statusOf(cluster, finding, now());
  const writableAt = (memo.statusWrittenAt ?? 0) + statusIntervalMs;
  const isMinor =
    status.phase === previous?.phase &&
    status.jobUID === previous?.jobUID &&
    status.attempts === previous?.attempts;
  if (isMinor && now() < writableAt) return writableAt - now();
  if (await writeStatus(client, caches.clusters, cluster, status)) {
    memo.statusWrittenAt = now();
    for (const notice of noticesOf(previous, status))
      await recordEvent(context, caches.clusters.kind, cluster, notice);
  }
  if (isFinal(status.phase)) return settle(context, { ...cluster, status }, finding.job);
  return finding.againAt && finding.againAt - now();
}

/** One pass over one MiniCluster. Resolves with the delay after which it needs another, if any. */
export async function reconcile(context: Context, key: string): Promise<number | undefined> {
  const { clusters, jobs } = context.caches;
  const cluster = clusters.get(key);
  let delayMs: number | undefined;
  if (cluster && !cluster.metadata.deletionTimestamp && !wasStartedElsewhere(cluster)) {
    delayMs = isFinal(cluster.status?.phase)
      ? await settle(context, cluster, ownChild(jobs, cluster, cluster.metadata.name))
      : await advance(context, cluster);
  }
  await releaseJob(context, key);
  return delayMs;
}
