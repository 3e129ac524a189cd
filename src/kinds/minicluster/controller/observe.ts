import { awaitAll } from "../../../controller/await-all.ts";
import { BlockedError } from "../../../controller/blocked.ts";
import { ownChild } from "../../../controller/children.ts";
import { isOwnedBy } from "../../../controller/ownership.ts";
import { earliest } from "../../../controller/reconciler.ts";
import { specToFollow, specToStart } from "../../../controller/spec.ts";
import type { Job, KubeObject, Pod } from "../../../kube/objects.ts";
import { keyOf } from "../../../kube/objects.ts";
import type { MiniCluster, StoredMiniCluster } from "../api/minicluster.ts";
import { annotations, entrypointName, labels } from "../api/names.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan.ts";
import { planFor } from "./plan.ts";
import {
  createJob,
  ensureServices,
  ensureServicesPod,
  relabel,
  restoreScripts,
  restoreSecrets,
} from "./provision.ts";
import { timesOf } from "./status/history.ts";
import { failed } from "./status/phase.ts";
import { progress, suspended } from "./status/progress.ts";
import type { Rank } from "./status/ranks.ts";
import { mainStatus, ranksOf, sidecarTrouble } from "./status/ranks.ts";
import { explainsResult, jobResult, verdict } from "./status/result.ts";
import type { Observation } from "./status/status.ts";
import { isQueued, markPods, updateJob } from "./update-job.ts";
import { findWarningEvent } from "./warning-events.ts";

/** What a pass found, and when to look again although nothing has changed. */
export type Observed = Observation & { requeueAt?: number };

const jobDeleted = failed(
  "OutcomeUnknown",
  "the Job was deleted before it had a result, and is not run again",
);

/** How long to wait before a child that was refused is tried again. The wait grows with the MiniCluster's age. */
export function retryDelayMs({ metadata }: KubeObject, now: number): number {
  const ageMs = now - Date.parse(metadata.creationTimestamp ?? "");
  return Math.min(Math.max(1_000, ageMs / 4), 60_000);
}

function ranksAmong(pods: Pod[], job: Job): Rank[] {
  return ranksOf(pods.filter((pod) => isOwnedBy(pod, job)));
}

/** How the MiniCluster ended, if its Job has a result. The pods are listed afresh if the cached ones do not explain it. */
async function observeResult(
  { client, caches }: Context,
  plan: Plan,
  job: Job,
  cached: Rank[],
): Promise<Observed | undefined> {
  if (!jobResult(job)) return undefined;
  const selection = { namespace: plan.namespace, labelSelector: `${labels.cluster}=${plan.name}` };
  const ranks = explainsResult(job, cached)
    ? cached
    : ranksAmong(await client.list(caches.pods.kind, selection), job);
  const { reason, message } = plan.cluster.status ?? {};
  const summary = verdict(plan, job, ranks, reason === "Running" ? undefined : message);
  return summary && { summary, plan, job, ranks };
}

/** Creates again the children that have gone. One that is refused gives a warning, and the work is still followed. */
async function restoreChildren(
  context: Context,
  plan: Plan,
  job: Job,
): Promise<Pick<Observed, "warnings" | "requeueAt">> {
  try {
    const [scriptsWarning] = await awaitAll([
      restoreScripts(context, plan, job),
      ensureServices(context, plan),
    ]);
    const trouble = await ensureServicesPod(context, plan, job);
    return {
      warnings: [scriptsWarning, trouble && `in the services pod, ${trouble}`].filter(
        (text): text is string => !!text,
      ),
    };
  } catch (error) {
    if (!(error instanceof BlockedError)) throw error;
    return {
      warnings: [error.message],
      requeueAt: context.now() + retryDelayMs(plan.cluster, context.now()),
    };
  }
}

function queueWarnings({ spec, size, initialSize }: Plan, job: Job): string[] {
  if (!isQueued(job)) return [];
  const isEvicted = size !== initialSize && job.metadata.annotations?.[annotations.elastic] !== "true";
  return [
    ...(spec.suspend
      ? ["spec.suspend has no effect on a Job that a queue manages; deactivate its Workload"]
      : []),
    ...(isEvicted ? [`the Job lacks ${annotations.elastic}, so Kueue restarts it for each resize`] : []),
  ];
}

function startDeadline(plan: Plan, job: Job, ranks: Rank[]): number | undefined {
  const { startTime, readyTime } = timesOf(plan, job, ranks);
  const seconds = plan.spec.startTimeoutSeconds;
  return seconds && startTime && !readyTime ? Date.parse(startTime) + seconds * 1000 : undefined;
}

/** Applies the spec to a Job that runs: its size, `suspend`, its other children, and the timeout for its start. */
async function manage(context: Context, plan: Plan, found: Job, ranks: Rank[]): Promise<Observed> {
  const job = await updateJob(context, plan, found, ranks);
  const { warnings = [], requeueAt } = await restoreChildren(context, plan, job);
  const event = await findWarningEvent(context, job, ranks);
  // A new key would lock out the pods that hold the old one.
  if (event && !ranks.some(({ pod }) => mainStatus(pod)?.state?.running))
    await restoreSecrets(context, plan, event);

  let summary = progress(plan, job, ranks, event);
  const deadline = startDeadline(plan, job, ranks);
  if (deadline && context.now() >= deadline)
    summary = failed(
      "StartTimeout",
      `the work had not begun after ${plan.spec.startTimeoutSeconds} s; ${summary.message}`,
    );
  const { eventPoll, shrink } = context.state;
  return {
    summary,
    plan,
    job,
    ranks,
    warnings: [...warnings, ...queueWarnings(plan, job), ...sidecarTrouble(ranks)],
    requeueAt: earliest(
      requeueAt,
      deadline,
      eventPoll?.nextAt,
      shrink?.isSettled ? undefined : shrink?.settledAt,
    ),
  };
}

async function observeJob(context: Context, plan: Plan, job: Job): Promise<Observed> {
  const ranks = ranksAmong(context.caches.pods.ownedBy(keyOf(plan.cluster)), job);
  const ended = await observeResult(context, plan, job, ranks);
  if (ended) return ended;
  if (job.metadata.deletionTimestamp) return { summary: jobDeleted, plan, job, ranks };
  await markPods(context, plan, job, ranks);
  // An operator that does not know the whole spec could apply it wrongly, so it only reports.
  if (context.spec.state === "newer") return { summary: progress(plan, job, ranks), plan, job, ranks };
  return manage(context, plan, job, ranks);
}

/** The Job that status records. The API server is asked if the cache lacks it, because a missing Job is a final failure. */
async function recordedJob(context: Context, cluster: StoredMiniCluster): Promise<Job | undefined> {
  const { jobs } = context.caches;
  const cached = ownChild(jobs, cluster, cluster.metadata.name);
  const uid = cluster.status?.jobUID;
  if (!uid || cached?.metadata.uid === uid) return cached;
  const live = await context.client.get(jobs.kind, cluster.metadata);
  return live?.metadata.uid === uid ? relabel(context, cluster.metadata.name, jobs, live) : undefined;
}

/** The plan for a MiniCluster. The first child that was created fixes the size that the configuration is made for. */
export function currentPlan({ caches, options }: Context, cluster: MiniCluster, job?: Job): Plan {
  const first = job ?? ownChild(caches.configMaps, cluster, entrypointName(cluster.metadata.name));
  const initialSize = Number(first?.metadata.annotations?.[annotations.initialSize]) || undefined;
  return planFor(cluster, { initialSize, clusterDomain: options.clusterDomain });
}

/** Creates or updates the children of a MiniCluster that has not finished, and says what it is doing. */
export async function observe(context: Context, cluster: StoredMiniCluster): Promise<Observed> {
  const job = await recordedJob(context, cluster);
  if (!job && cluster.status?.jobUID) return { summary: jobDeleted };
  const spec = job ? specToFollow(context.spec) : specToStart(context.spec);
  const plan = currentPlan(context, { ...cluster, spec }, job);
  // A Job that is created suspended could be claimed by a queue, and started.
  if (!job && spec.suspend) return { summary: suspended, plan };
  return observeJob(context, plan, job ?? (await createJob(context, plan)));
}
