import { BlockedError, ownChild } from "../../../controller/children.ts";
import { isOwnedBy } from "../../../controller/ownership.ts";
import { type Job, keyOf, type Pod } from "../../../kube/objects.ts";
import { describeProblem, problemsOf } from "../../../schema/rules.ts";
import { type StoredMiniCluster, spec as specSchema } from "../api/minicluster.ts";
import { annotations, entrypointName, labels } from "../api/names.ts";
import { warningsFor } from "../api/warnings.ts";
import { certificateName } from "../runtimes/flux/certificate.ts";
import type { Context, ParsedSpec, State } from "./context.ts";
import { type Plan, planFor } from "./plan.ts";
import { createJob, ensureServicesPod, ensureSupport, relabel, restoreCertificate } from "./provision.ts";
import { timesOf } from "./status/history.ts";
import { failed, type PhaseAndReason } from "./status/phase.ts";
import { progress, suspended } from "./status/progress.ts";
import { mainStatus, type Rank, ranksOf, sidecarTrouble } from "./status/ranks.ts";
import { explainsResult, jobResult, verdict } from "./status/result.ts";
import type { Observation } from "./status/status.ts";
import { isQueued, markPods, updateJob } from "./update-job.ts";
import { findWarningEvent } from "./warning-events.ts";

/** What a pass found, and when to look again although nothing has changed. */
export type Observed = Observation & { againAt?: number };

function retryTime({ now }: Context, { cluster }: Plan): number {
  const ageMs = now() - Date.parse(cluster.metadata.creationTimestamp ?? "");
  return now() + Math.min(Math.max(1_000, ageMs / 4), 60_000);
}

function ranksAmong(pods: Pod[], job: Job): Rank[] {
  return ranksOf(pods.filter((pod) => isOwnedBy(pod, job)));
}

async function conclude(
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

/** A child that cannot be restored is no reason to stop following the work. */
async function maintain(
  context: Context,
  plan: Plan,
  job: Job,
): Promise<Pick<Observed, "warnings" | "againAt">> {
  try {
    await ensureSupport(context, plan);
    const trouble = await ensureServicesPod(context, plan, job);
    return { warnings: trouble ? [`in the services pod, ${trouble}`] : [] };
  } catch (error) {
    if (!(error instanceof BlockedError)) throw error;
    return { warnings: [error.message], againAt: retryTime(context, plan) };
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

async function follow(context: Context, plan: Plan, found: Job): Promise<Observed> {
  const ranks = ranksAmong(context.caches.pods.ownedBy(keyOf(plan.cluster)), found);
  const concluded = await conclude(context, plan, found, ranks);
  if (concluded) return concluded;
  if (found.metadata.deletionTimestamp) return { summary: jobDeleted, plan, job: found, ranks };
  await markPods(context, plan, found, ranks);
  const job = await updateJob(context, plan, found, ranks);
  const { warnings = [], againAt } = await maintain(context, plan, job);
  const warningEvent = await findWarningEvent(context, job, ranks);
  // A new key would lock out the brokers that hold the old one.
  if (
    warningEvent?.message.includes(`"${certificateName(plan)}" not found`) &&
    !ranks.some(({ pod }) => mainStatus(pod)?.state?.running)
  ) {
    await restoreCertificate(context, plan);
  }
  let summary = progress(plan, job, ranks, warningEvent);
  const deadline = startDeadline(plan, job, ranks);
  if (deadline && context.now() >= deadline) {
    summary = failed(
      "StartTimeout",
      `the work had not begun after ${plan.spec.startTimeoutSeconds} s; ${summary.message}`,
    );
  }
  const { eventPoll, shrink } = context.state;
  const times = [
    againAt,
    deadline,
    eventPoll?.nextAt,
    shrink?.isSettled ? undefined : shrink?.settledAt,
  ].filter((time) => time !== undefined);
  return {
    summary,
    plan,
    job,
    ranks,
    warnings: [...warnings, ...queueWarnings(plan, job), ...sidecarTrouble(ranks)],
    againAt: times.length > 0 ? Math.min(...times) : undefined,
  };
}

const jobDeleted = failed(
  "OutcomeUnknown",
  "the Job was deleted before it had a result, and is not run again",
);

async function begin(context: Context, plan: Plan): Promise<Observed> {
  // A Job created suspended could be claimed, and started, by a queue.
  if (plan.spec.suspend) return { summary: suspended, plan };
  try {
    return await follow(context, plan, await createJob(context, plan));
  } catch (error) {
    if (!(error instanceof BlockedError)) throw error;
    const summary: PhaseAndReason = {
      phase: error.reason === "InvalidSpec" ? "Failed" : "Pending",
      reason: error.reason,
      message: error.message,
    };
    return { summary, plan, againAt: retryTime(context, plan) };
  }
}

/** The Job that status records, asked of the server when the cache lacks it, since its loss is final. */
async function recordedJob(context: Context, cluster: StoredMiniCluster): Promise<Job | undefined> {
  const { jobs } = context.caches;
  const cached = ownChild(jobs, cluster, cluster.metadata.name);
  const uid = cluster.status?.jobUID;
  if (!uid || cached?.metadata.uid === uid) return cached;
  const live = await context.client.get(jobs.kind, cluster.metadata);
  return live?.metadata.uid === uid ? relabel(context, cluster.metadata.name, jobs, live) : undefined;
}

function parseSpec(state: State, { metadata: { generation }, spec }: StoredMiniCluster): ParsedSpec {
  if (!generation || state.parsed?.generation !== generation)
    state.parsed = { generation, result: specSchema.safeParse(spec) };
  return state.parsed.result;
}

/** Brings a MiniCluster that has not ended up to date, and says how it stands. */
export async function observe(context: Context, cluster: StoredMiniCluster): Promise<Observed> {
  const { name } = cluster.metadata;
  const parsed = parseSpec(context.state, cluster);
  if (!parsed.success) {
    const problems = problemsOf(parsed.error, ["spec"]).slice(0, 5).map(describeProblem);
    // Only another CRD lets a spec go bad later, and that is no reason to stop work that is running.
    if (cluster.status?.jobUID) throw new Error(`the spec has become invalid: ${problems.join("; ")}`);
    return { summary: failed("InvalidSpec", problems.join("; ")) };
  }
  const job = await recordedJob(context, cluster);
  const made = job ?? ownChild(context.caches.configMaps, cluster, entrypointName(name));
  const initialSize = Number(made?.metadata.annotations?.[annotations.initialSize]) || undefined;
  const plan = planFor(
    { ...cluster, spec: parsed.data },
    { initialSize, clusterDomain: context.clusterDomain },
  );
  let observed: Observed = { summary: jobDeleted };
  if (job) observed = await follow(context, plan, job);
  else if (!cluster.status?.jobUID) observed = await begin(context, plan);
  const borrowed = [...context.state.borrowed.values()].filter((fault) => fault !== undefined);
  return {
    ...observed,
    warnings: [
      ...warningsFor(parsed.data, name).map(describeProblem),
      ...borrowed,
      ...(observed.warnings ?? []),
    ],
  };
}
