import { ownChild } from "../../controller/children.ts";
import { ignoring } from "../../kube/errors.ts";
import type { Job } from "../../kube/objects.ts";
import { annotations, entrypointName } from "../api/names.ts";
import type { Plan } from "../plan/plan.ts";
import { podGroup } from "./children/pod-group.ts";
import type { Context } from "./context.ts";
import { isQueued } from "./queue.ts";
import { currentRanks, isUp, type Rank } from "./status/ranks.ts";

/** The size that Muster last wrote to the Job. A queue may have given the Job a lower `parallelism`. */
export function appliedSize(job: Job): number {
  return Number(job.metadata.annotations?.[annotations.size]);
}

/** How long a pod that has joined may still look unready. */
const readinessLagMs = 10_000;

/**
 * Whether the ranks that a shrink removes have finished their work. The lead makes those ranks unready once they are
 * idle. A rank that has only just joined is unready too, and may have work already, so an unready rank counts as
 * drained only once the shrink has been under way for `readinessLagMs`.
 */
function isDrained({ state, now }: Context, plan: Plan, ranks: Rank[]): boolean {
  const [lead, ...workers] = currentRanks(ranks);
  if (plan.isRemote || lead?.index !== 0 || !isUp(lead)) return true;
  if (lead.pod.metadata.annotations?.[annotations.size] !== String(plan.size)) {
    state.shrink = undefined;
    return false;
  }
  if (state.shrink?.size !== plan.size) state.shrink = { size: plan.size, settledAt: now() + readinessLagMs };
  if (now() < state.shrink.settledAt) return false;
  state.shrink.isSettled = true;
  return (
    lead.state !== "Ready" || !workers.some(({ index, state }) => index >= plan.size && state === "Ready")
  );
}

/**
 * The changes to make to the Job's spec, and the annotations that record them. The MiniCluster is compared with those
 * annotations, so a field is written when the user changes it, and never because a queue has changed it.
 */
function jobChanges(
  context: Context,
  plan: Plan,
  job: Job,
  ranks: Rank[],
): { applied: Record<string, string>; spec: Partial<Job["spec"]> } {
  const applied: Record<string, string> = {};
  const spec: Partial<NonNullable<Job["spec"]>> = {};
  const suspend = plan.spec.suspend ?? false;
  if (suspend !== (job.metadata.annotations?.[annotations.suspend] === "true") && !isQueued(job)) {
    applied[annotations.suspend] = String(suspend);
    spec.suspend = suspend;
  }
  if (plan.size > appliedSize(job) || (plan.size < appliedSize(job) && isDrained(context, plan, ranks))) {
    applied[annotations.size] = String(plan.size);
    spec.parallelism = spec.completions = plan.size;
  }
  return { applied, spec };
}

/**
 * Applies changes of `size` and `suspend` to the Job, and resolves with the Job as it then is. A shrink waits until
 * the leaving ranks have drained. A resize also updates the PodGroup and the entrypoint ConfigMap.
 */
export async function updateJob(context: Context, plan: Plan, job: Job, ranks: Rank[]): Promise<Job> {
  const { client, caches, state } = context;
  if (plan.size >= appliedSize(job)) state.shrink = undefined;
  const { applied, spec } = jobChanges(context, plan, job, ranks);
  if (spec?.parallelism) state.shrink = undefined;
  if (Object.keys(applied).length === 0) return job;
  const group = spec?.parallelism && podGroup(plan);
  // The PodGroup follows the size, because a gang larger than the cluster would never admit a replacement pod.
  if (group)
    await client.patch(group.kind, group.object.metadata, { spec: group.object.spec }).catch(ignoring(404));
  const scripts = spec?.parallelism && ownChild(caches.configMaps, plan.cluster, entrypointName(plan.name));
  if (scripts) {
    const sized = { metadata: { uid: scripts.metadata.uid }, data: { size: String(plan.size) } };
    await client.patch(caches.configMaps.kind, scripts.metadata, sized).catch(ignoring(404));
  }
  const patch = { metadata: { uid: job.metadata.uid, annotations: applied }, spec };
  return caches.jobs.remember(await client.patch(caches.jobs.kind, job.metadata, patch));
}
