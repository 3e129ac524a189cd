import { awaitAll } from "../../controller/await-all.ts";
import { BlockedError } from "../../controller/blocked.ts";
import { ownChild } from "../../controller/children.ts";
import type { Dependency } from "../../controller/dependency-watch.ts";
import { earliest } from "../../controller/reconciler.ts";
import { specToFollow, specToStart } from "../../controller/spec.ts";
import { agentConfigMapName } from "../../delivery/names.ts";
import type { Job, KubeObject } from "../../kube/objects.ts";
import type { MiniCluster, StoredMiniCluster } from "../api/minicluster.ts";
import { annotations, entrypointName } from "../api/names.ts";
import { noWorkspaceOnClaim } from "../api/workspace.ts";
import type { Plan } from "../plan/plan.ts";
import { planFor } from "../plan/plan.ts";
import { type Assessment, conclude } from "./conclude.ts";
import type { Context } from "./context.ts";
import { updateDeadline } from "./deadline.ts";
import { labelPods } from "./label-pods.ts";
import { cachedRanks, countAttempts, withDepartedLead } from "./pods.ts";
import { provideAgent } from "./provision/agent.ts";
import { createJob, leftOutOf, leftOutWarnings } from "./provision/job.ts";
import { restoreScripts } from "./provision/scripts.ts";
import { restoreSecrets } from "./provision/secrets.ts";
import { ensureServices } from "./provision/services.ts";
import { ensureServicesPod } from "./provision/services-pod.ts";
import { relabel } from "./provision/watched-child.ts";
import { queueWarnings } from "./queue.ts";
import { isLogAtRisk, saveLeadsLog } from "./saved-log.ts";
import { settlePods } from "./settle-pods.ts";
import { awaitSources } from "./sources.ts";
import { failed } from "./status/phase.ts";
import { currentPhaseOf, suspended } from "./status/progress.ts";
import type { Rank } from "./status/ranks.ts";
import { leadOf, mainContainerStatus, sidecarWarnings } from "./status/ranks.ts";
import { lastRemovedOf } from "./status/replacement.ts";
import { resultBeforeJob } from "./status/result.ts";
import type { Observation } from "./status/status.ts";
import { unreplacedWorker } from "./status/unreplaced.ts";
import { usageOf } from "./status/usage.ts";
import { withTimeLimits } from "./time-limits.ts";
import { updateJob } from "./update-job.ts";
import { findWarningEvent } from "./warning-events.ts";
import { awaitWorkspace, releaseHold, tendWorkspace } from "./workspace.ts";

/** What a pass observed, and when to run another pass even if nothing changes. */
export type ObserveResult = Observation & { requeueAt?: number; dependencies?: Dependency[] };

const jobDeleted = failed(
  "OutcomeUnknown",
  "the Job was deleted before it had a result, and is not run again",
);

/** How long to wait before a child that was refused is tried again. The wait grows with the MiniCluster's age. */
export function retryDelayMs({ metadata }: KubeObject, now: number): number {
  const ageMs = now - Date.parse(metadata.creationTimestamp ?? "");
  return Math.min(Math.max(1_000, ageMs / 4), 60_000);
}

/**
 * Creates again the children that have been deleted. If one is refused, this gives a warning and a time to retry, so
 * that the controller goes on following the work.
 */
async function restoreChildren(
  context: Context,
  plan: Plan,
  job: Job,
): Promise<Pick<ObserveResult, "warnings" | "requeueAt">> {
  try {
    const [scriptsWarning] = await awaitAll([
      restoreScripts(context, plan, job),
      ensureServices(context, plan),
    ]);
    const problem = await ensureServicesPod(context, plan, job);
    return {
      warnings: [scriptsWarning, problem && `in the services pod, ${problem}`].filter(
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

/** Applies the spec to a Job that has no result yet: its size, `suspend`, the other children, and the time limits. */
async function reconcileJob(
  context: Context,
  plan: Plan,
  found: Job,
  { ranks, workspaceTrouble }: { ranks: Rank[]; workspaceTrouble?: string },
): Promise<Assessment & { job: Job }> {
  // Pods are marked before a change to the Job removes them.
  const settled = await settlePods(context, plan, found, ranks);
  const resized = await updateJob(context, plan, found, ranks);
  const job = await updateDeadline(context, plan, resized, cachedRanks(context, plan.cluster, resized));
  const { warnings = [], requeueAt } = await restoreChildren(context, plan, job);
  const event = await findWarningEvent(context, job, ranks);
  // A Secret is restored only while no main container runs, because a new key would lock out the pods that hold the
  // old one.
  if (event && !ranks.some(({ pod }) => mainContainerStatus(pod)?.state?.running))
    await restoreSecrets(context, plan, event);
  // The message stays until the Events are next read, so the agent is uploaded once for each reading.
  const { eventPoll } = context.state;
  if (
    event?.message.includes(`"${agentConfigMapName()}-`) &&
    context.state.agentRestoredFor !== eventPoll?.nextAt
  ) {
    context.state.agentRestoredFor = eventPoll?.nextAt;
    await provideAgent(context, plan.cluster, true);
  }

  const notice = leadOf(ranks)?.notice;
  const limited = withTimeLimits(
    context,
    plan,
    { job, ranks, notice },
    currentPhaseOf(plan, job, ranks, { event, notice, workspaceTrouble }),
  );
  const { shrink } = context.state;
  return {
    phaseAndReason: limited.phaseAndReason,
    job,
    ranks,
    warnings: [...warnings, ...settled.warnings, ...sidecarWarnings(ranks)],
    requeueAt: earliest(
      requeueAt,
      settled.requeueAt,
      limited.requeueAt,
      eventPoll?.nextAt,
      shrink?.isSettled ? undefined : shrink?.settledAt,
    ),
  };
}

/** Follows a Job that has no result yet. */
async function followJob(context: Context, plan: Plan, job: Job, ranks: Rank[]): Promise<Assessment> {
  const known = withDepartedLead(context, job, ranks);
  const result = resultBeforeJob(plan, known) ?? unreplacedWorker(plan, job, known);
  if (result) return { phaseAndReason: result, ranks };
  context.state.lastRemoved = lastRemovedOf(job, ranks, context.state.lastRemoved);
  // An operator that does not know the whole spec could apply it wrongly, so it only reports.
  const isKnown = context.spec.state !== "newer";
  const workspace = isKnown ? await tendWorkspace(context, plan, job, ranks) : {};
  await labelPods(context, { ...plan, workspaceAddress: workspace.address }, job, ranks);
  if (!isKnown) return { phaseAndReason: currentPhaseOf(plan, job, ranks), ranks };
  const assessment = await reconcileJob(context, plan, job, { ranks, workspaceTrouble: workspace.trouble });
  return {
    ...assessment,
    workspace: workspace.name,
    warnings: [
      ...(assessment.warnings ?? []),
      ...(workspace.warnings ?? []),
      ...(workspace.trouble ? [workspace.trouble] : []),
    ],
    requeueAt: earliest(assessment.requeueAt, workspace.requeueAt),
  };
}

async function observeJob(context: Context, plan: Plan, job: Job): Promise<ObserveResult> {
  const cached = cachedRanks(context, plan.cluster, job);
  const finding =
    (await conclude(context, plan, job, cached)) ??
    (job.metadata.deletionTimestamp
      ? { phaseAndReason: jobDeleted, ranks: cached }
      : await followJob(context, plan, job, cached));
  const { phaseAndReason, ranks } = finding;
  const lead = leadOf(ranks);
  if (lead && isLogAtRisk(lead, phaseAndReason)) await saveLeadsLog(context, plan, lead);
  return {
    plan,
    job,
    ...finding,
    warnings: [...(finding.warnings ?? []), ...queueWarnings(plan, job), ...leftOutWarnings(job)],
    attempts: countAttempts(context, plan, job, ranks),
    usage: usageOf(plan.cluster.status?.usage, withDepartedLead(context, job, ranks)),
  };
}

/**
 * The MiniCluster's Job. If status records a Job that the cache lacks, the API server is asked, because a missing Job
 * is a final failure.
 */
async function recordedJob(context: Context, cluster: StoredMiniCluster): Promise<Job | undefined> {
  const { jobs } = context.caches;
  const cached = ownChild(jobs, cluster, cluster.metadata.name);
  const uid = cluster.status?.jobUID;
  if (!uid || cached?.metadata.uid === uid) return cached;
  const live = await context.client.get(jobs.kind, cluster.metadata);
  return live?.metadata.uid === uid ? relabel(context, cluster.metadata.name, jobs, live) : undefined;
}

/**
 * The plan for a stored MiniCluster. Its initial size comes from the Job or the ConfigMap once either exists, because
 * the configuration was made for that size.
 */
export function currentPlan({ caches, options }: Context, cluster: MiniCluster, job?: Job): Plan {
  const first = job ?? ownChild(caches.configMaps, cluster, entrypointName(cluster.metadata.name));
  const initialSize = Number(first?.metadata.annotations?.[annotations.initialSize]) || undefined;
  return planFor(cluster, {
    initialSize,
    leftOut: job && leftOutOf(job),
    clusterDomain: options.clusterDomain,
  });
}

/** Saves the lead's log if the pods of a deleted Job are still there. */
async function saveOrphanedLog(context: Context, cluster: StoredMiniCluster, uid: string): Promise<void> {
  const { spec } = context;
  const lead = leadOf(cachedRanks(context, cluster, { metadata: { ...cluster.metadata, uid } }));
  if (lead && spec.state !== "invalid")
    await saveLeadsLog(context, currentPlan(context, { ...cluster, spec: spec.value }), lead);
}

/** Creates the Job, once nothing holds the MiniCluster back. */
async function start(context: Context, plan: Plan): Promise<ObserveResult> {
  const { spec, cluster } = plan;
  if (spec.workspace && !plan.workspace) throw new BlockedError("InvalidSpec", noWorkspaceOnClaim);
  // A Job that is created suspended could be claimed by a queue, and started.
  if (spec.suspend)
    return releaseHold(context, context.state, cluster.metadata.uid).then(() => ({
      phaseAndReason: suspended,
      plan,
    }));
  const {
    phaseAndReason,
    plan: sourced,
    ...predecessors
  } = spec.after ? await awaitSources(context, plan) : { phaseAndReason: undefined, plan };
  if (phaseAndReason) return { phaseAndReason, plan, ...predecessors };
  const { wait, address, warnings, requeueAt } = await awaitWorkspace(context, plan);
  if (wait) return { phaseAndReason: wait, plan, warnings, requeueAt, ...predecessors };
  const created = await createJob(context, { ...sourced, workspaceAddress: address });
  return {
    ...predecessors,
    ...(await observeJob(context, { ...plan, leftOut: leftOutOf(created) }, created)),
  };
}

/** Creates or updates the children of a MiniCluster that has not finished, and returns what its status is made from. */
export async function observe(context: Context, cluster: StoredMiniCluster): Promise<ObserveResult> {
  const job = await recordedJob(context, cluster);
  if (!job && cluster.status?.jobUID) {
    await saveOrphanedLog(context, cluster, cluster.status.jobUID);
    return { phaseAndReason: jobDeleted };
  }
  const spec = job ? specToFollow(context.spec) : specToStart(context.spec);
  const plan = currentPlan(context, { ...cluster, spec }, job);
  return job ? observeJob(context, plan, job) : start(context, plan);
}
