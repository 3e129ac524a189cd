import { ownChild, releaseChild, revokeScripts } from "../../../controller/children.ts";
import { recordEvent } from "../../../controller/events.ts";
import { writeStatus } from "../../../controller/status.ts";
import { keyOf } from "../../../kube/objects.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { entrypointName } from "../api/names.ts";
import { isFinal, type Status } from "../api/status.ts";
import { settle } from "./cleanup.ts";
import type { Context } from "./context.ts";
import { observe } from "./observe.ts";
import { eventsFor } from "./status/events.ts";
import { statusOf } from "./status/status.ts";

/** Changes within one phase are merged, so that a thousand pods do not cost a thousand writes. */
const statusIntervalMs = 1_000;

/** A pass looks at every pod, so a pass for each pod's news would cost the square of their number. */
const restMsPerPod = 0.5;

/** The Flux Operator writes conditions but no phase. What it started may have run already. */
function wasStartedElsewhere({ status }: StoredMiniCluster): boolean {
  return (
    !status?.phase &&
    !!status?.conditions?.some(({ type, status }) => type === "JobMiniClusterReady" && status === "True")
  );
}

function isMinor(previous: Status | undefined, next: Status): boolean {
  return (["phase", "jobUID", "attempts"] as const).every((field) => next[field] === previous?.[field]);
}

function timeFirstTask(
  { metrics }: Context,
  { metadata, status }: StoredMiniCluster,
  { readyTime, attempts = 0 }: Status,
): void {
  if (readyTime && !status?.readyTime && attempts <= 1)
    metrics?.firstTask(Date.parse(readyTime) - Date.parse(metadata.creationTimestamp ?? ""));
}

async function advance(context: Context, cluster: StoredMiniCluster): Promise<number | undefined> {
  const { client, caches, state, now } = context;
  const podCount = caches.pods.ownedBy(keyOf(cluster)).length;
  const restMs = (state.passedAt ?? 0) + podCount * restMsPerPod - now();
  if (restMs > 0) return restMs;
  const isFirst = !state.passedAt;
  state.passedAt = now();
  const observed = await observe(context, cluster);
  // In a burst, every cluster gets its Job before any gets a status. The Job's finalizer makes that safe.
  if (isFirst && observed.job && !cluster.status && context.isBusy()) return 0;
  const previous = cluster.status;
  const status = statusOf(cluster, observed, now());
  const writableAt = (state.statusWrittenAt ?? 0) + statusIntervalMs;
  if (isMinor(previous, status) && now() < writableAt) return writableAt - now();
  if (await writeStatus(client, caches.clusters, cluster, status)) {
    state.statusWrittenAt = now();
    timeFirstTask(context, cluster, status);
    for (const notice of eventsFor(previous, status))
      await recordEvent(context, caches.clusters.kind, cluster, notice);
  }
  if (!isFinal(status.phase)) return observed.againAt && observed.againAt - now();
  if (observed.job)
    await revokeScripts(client, cluster, entrypointName(cluster.metadata.name), "setting.owner");
  return settle(context, { ...cluster, status }, observed.job);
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
  const latest = clusters.get(key);
  await releaseChild(context.client, jobs, jobs.get(key), latest?.status?.jobUID ? undefined : latest);
  return delayMs;
}
