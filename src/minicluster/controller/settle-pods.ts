import { conditionOf, hasCondition, isStranded, strandedDetail } from "../../controller/pods.ts";
import { earliest } from "../../controller/reconciler.ts";
import { type Job, timestamp } from "../../kube/objects.ts";
import { podConditions } from "../api/names.ts";
import type { Plan } from "../plan/plan.ts";
import type { Context } from "./context.ts";
import { endPatch, type PodPatch, patchStatuses } from "./patch-pods.ts";
import { isQueued } from "./queue.ts";
import { lostPatch, releasePods } from "./release-pods.ts";
import { overdueAt } from "./status/lost-node.ts";
import { isAlive, isKeptByInjectedSidecar, isUp, mainContainerStatus, type Rank } from "./status/ranks.ts";

/** The writes to a pod's status that let the Job controller act on what only the operator can see. */

const longWaitMs = 10_000;

/** A kubelet that has a status of its own on the way would overwrite the phase that the operator has given a pod. */
const kubeletQuietMs = 2_000;

/**
 * From when a kill of this pod would not be the work's doing. The kubelet reports 137 for a container that outlasts
 * its grace period, and also for one that is deleted before it has started. Such a pod ends at once, so one that waits
 * for long, or is likely to be removed, is marked beforehand.
 */
function replaceableFrom(plan: Plan, job: Job, rank: Rank): number | undefined {
  const { pod, state, index } = rank;
  if (!pod.spec?.nodeName || isUp(rank)) return undefined;
  if (state === "Stopping" || state === "NodeLost") return 0;
  if (state === "Lost")
    return pod.metadata.deletionTimestamp && mainContainerStatus(pod)?.state?.terminated?.exitCode === 137
      ? 0
      : undefined;
  if (!isAlive(rank)) return undefined;
  if (plan.spec.suspend || index >= plan.size || isQueued(job)) return 0;
  return Date.parse(conditionOf(pod, "PodScheduled")?.lastTransitionTime ?? "") + longWaitMs || undefined;
}

export function replaceableStatus(isReplaceable: boolean, now: number): PodPatch["status"] {
  const status = isReplaceable ? "True" : "False";
  return { conditions: [{ type: podConditions.replaceable, status, lastTransitionTime: timestamp(now) }] };
}

function markPatch(rank: Rank, isReplaceable: boolean, now: number): PodPatch | undefined {
  const { pod } = rank;
  const isMarked = hasCondition(pod, podConditions.replaceable);
  if (isMarked ? !isUp(rank) : !isReplaceable) return undefined;
  return { pod, status: replaceableStatus(!isMarked, now) };
}

/** Ends a pod that only an injected sidecar keeps running. */
function sidecarPatch({ pod }: Rank): PodPatch | undefined {
  if (!isKeptByInjectedSidecar(pod)) return undefined;
  return endPatch(pod, "its main container has ended", {
    phase: mainContainerStatus(pod)?.state?.terminated?.exitCode === 0 ? "Succeeded" : "Failed",
  });
}

/** Ends a pod that the kubelet will never start. */
function strandedPatch({ pod, state }: Rank, now: number): PodPatch | undefined {
  return state === "ContainerBlocked" && isStranded(pod)
    ? lostPatch(pod, "SandboxLost", strandedDetail, now)
    : undefined;
}

/** When this pod will have been unchanged for long enough to be given a phase. */
function quietAt({ state, now }: Context, { pod: { metadata } }: Rank): number {
  state.endedPods ??= new Map();
  const seen = state.endedPods.get(metadata.uid);
  if (seen && seen.resourceVersion === metadata.resourceVersion) return seen.quietAt;
  state.endedPods.set(metadata.uid, {
    resourceVersion: metadata.resourceVersion,
    quietAt: now() + kubeletQuietMs,
  });
  return now() + kubeletQuietMs;
}

/** When a pod on an unreachable node is to be replaced. Deleting it by force says that the user has given it up. */
function releaseAt({ nodeLoss }: Plan, { pod, nodeLostAt }: Rank): number | undefined {
  if (!nodeLostAt) return undefined;
  if (pod.metadata.deletionGracePeriodSeconds === 0) return 0;
  return nodeLoss?.action === "Replace" ? nodeLostAt + nodeLoss.afterSeconds * 1000 : undefined;
}

/** Marks, ends and releases the pods that are due for it. Resolves with when the next one is. */
export async function settlePods(
  context: Context,
  plan: Plan,
  job: Job,
  ranks: Rank[],
): Promise<{ warnings: string[]; requeueAt?: number }> {
  const now = context.now();
  let requeueAt: number | undefined;
  const hasPassed = (time: number | undefined): boolean => {
    if (time !== undefined && time > now) requeueAt = earliest(requeueAt, time);
    return time !== undefined && time <= now;
  };
  const isDue = (rank: Rank): boolean => hasPassed(releaseAt(plan, rank));
  const refusals = await releasePods(context, ranks.filter(isDue), plan.nodeLoss?.action);
  const patches = ranks.flatMap((rank) => {
    if (rank.state === "Stopping") hasPassed(overdueAt(rank.pod));
    if (isDue(rank)) return [];
    const isReplaceable = hasPassed(replaceableFrom(plan, job, rank));
    const ending = sidecarPatch(rank) ?? strandedPatch(rank, now);
    return markPatch(rank, isReplaceable, now) ?? (ending && hasPassed(quietAt(context, rank)) ? ending : []);
  });
  return { warnings: refusals.length > 0 ? refusals : await patchStatuses(context, patches), requeueAt };
}
