import { setMaxListeners } from "node:events";
import { Cache, type CacheOptions } from "../../controller/cache.ts";
import { isOwnedBy } from "../../controller/ownership.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { type Job, type KubeObject, keyOf, type Pod } from "../../kube/objects.ts";
import { jobs, pods, type Resource } from "../../kube/resources.ts";
import { parseSpec } from "../../schema/parse-spec.ts";
import { quietLog } from "../../terminal/terminal.ts";
import type { Stored } from "../../terminal/view.ts";
import { type StoredMiniCluster, spec as specSchema } from "../api/minicluster.ts";
import { annotations, labels } from "../api/names.ts";
import { isFinal } from "../api/status.ts";
import { type Notices, noticesOf, watchNotices } from "../controller/notices.ts";
import { currentPhaseOf } from "../controller/status/progress.ts";
import { leadOf, ranksOf, type SeenEarlier } from "../controller/status/ranks.ts";
import { lastRemovedOf } from "../controller/status/replacement.ts";
import { finalPhaseOf, jobResult, resultBeforeJob } from "../controller/status/result.ts";
import { statusOf } from "../controller/status/status.ts";
import { attemptsOf } from "../controller/status/times-and-attempts.ts";
import { unreplacedWorker } from "../controller/status/unreplaced.ts";
import { usageOf } from "../controller/status/usage.ts";
import { trimJob, trimPod } from "../controller/trim.ts";
import { planFor } from "../plan/plan.ts";

/** A MiniCluster with the status that its Job and pods show now. */
function withLiveStatus(
  cluster: StoredMiniCluster,
  job: Job,
  members: Pod[],
  { notices, seen }: { notices: Notices; seen: SeenEarlier },
): StoredMiniCluster {
  const spec = parseSpec(specSchema, cluster.spec);
  if (spec.state === "invalid") return cluster;
  const initialSize = Number(job.metadata.annotations?.[annotations.initialSize]) || undefined;
  const plan = planFor({ ...cluster, spec: spec.value }, { initialSize });
  const ranks = ranksOf(members, Date.now(), notices);
  if (!jobResult(job)) seen.lastRemoved = lastRemovedOf(job, ranks, seen.lastRemoved);
  const phaseAndReason =
    finalPhaseOf(plan, job, ranks, seen) ??
    resultBeforeJob(plan, ranks) ??
    unreplacedWorker(plan, job, ranks) ??
    currentPhaseOf(plan, job, ranks, { notice: notices.get(leadOf(ranks)?.pod.metadata.uid) });
  const warnings = cluster.status?.conditions
    ?.filter(({ type }) => type === "Warning")
    .map(({ message }) => message);
  const observation = {
    phaseAndReason,
    plan,
    job,
    ranks,
    warnings,
    attempts: attemptsOf(plan, ranks),
    usage: usageOf(cluster.status?.usage, ranks),
  };
  const status = statusOf(cluster, observation, Date.now());
  if (["Queued", "Starting"].includes(status.phase ?? "") && status.reason !== cluster.status?.reason) {
    // No operator has seen this wait begin, so it counts from the latest step of the start.
    const created = [job, ...members].map(({ metadata }) => metadata.creationTimestamp);
    const steps = [...created, status.startTime, status.scheduledTime, status.containersTime];
    status.waitingSince = steps.filter(Boolean).sort().at(-1);
  }
  return { ...cluster, status };
}

/** Watches the Jobs and pods of one MiniCluster, or of all. See `View.watchStatus`. */
export async function watchStatus(
  client: Client,
  { namespace, name, signal }: { namespace?: string; name?: string; signal: AbortSignal },
): Promise<(cluster: Stored) => StoredMiniCluster> {
  // Each watch listens to the signal several times, and Node would warn of a leak.
  setMaxListeners(0, signal);
  const started: Promise<void>[] = [];
  const watch = <T extends KubeObject>(
    kind: Resource<T>,
    options: Omit<CacheOptions<T>, "onChange">,
  ): Cache<T> => {
    const cache = new Cache(kind, { ...options, namespace, onChange: () => undefined });
    started.push(cache.start(client, quietLog, signal));
    return cache;
  };
  const children = {
    labelSelector: name ? `${labels.cluster}=${name}` : labels.cluster,
    ownerKey: ({ metadata }: KubeObject): string =>
      `${metadata.namespace}/${metadata.labels?.[labels.cluster]}`,
  };
  const jobCache = watch(jobs, { ...children, trim: trimJob });
  const podCache = watch(pods, { ...children, trim: trimPod });
  const noticeCache = watchNotices({ watch });
  await Promise.all(started);
  const seenByJob = new Map<string | undefined, SeenEarlier>();
  return (stored) => {
    const cluster = stored as StoredMiniCluster;
    const job = jobCache.get(keyOf(cluster));
    if (isFinal(cluster.status?.phase) || !job || !isOwnedBy(job, cluster)) return cluster;
    const members = podCache.ownedBy(keyOf(cluster)).filter((pod) => isOwnedBy(pod, job));
    const seen = seenByJob.get(job.metadata.uid) ?? {};
    seenByJob.set(job.metadata.uid, seen);
    return withLiveStatus(cluster, job, members, { notices: noticesOf(noticeCache, cluster), seen });
  };
}

/** A MiniCluster as it is at this moment, whether or not an operator runs. */
export async function asItIsNow(client: Client, cluster: StoredMiniCluster): Promise<StoredMiniCluster> {
  const done = new AbortController();
  const refresh = await watchStatus(client, { ...cluster.metadata, signal: done.signal })
    .catch(ignoring(403))
    .finally(() => done.abort());
  return refresh?.(cluster) ?? cluster;
}
