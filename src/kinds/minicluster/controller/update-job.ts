import { ownChild } from "../../../controller/children.ts";
import { ignoring } from "../../../kube/errors.ts";
import type { Job } from "../../../kube/objects.ts";
import { annotations, entrypointName, labels } from "../api/names.ts";
import { podGroup } from "./children/gang.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan.ts";
import { currentRanks, type Rank } from "./status/ranks.ts";

interface Marks {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

const concurrentPatches = 16;

function appliedSize(job: Job): number {
  return Number(job.metadata.annotations?.[annotations.size]);
}

/** A queue may claim a Job that names none, so the Job is asked, and not the spec. */
export function isQueued({ metadata, spec }: Job): boolean {
  const isHeldByAnother = !!spec?.suspend && metadata.annotations?.[annotations.suspend] !== "true";
  return (
    !!metadata.labels?.[labels.queue] ||
    !!spec?.template.metadata?.annotations?.["kueue.x-k8s.io/workload"] ||
    isHeldByAnother
  );
}

/** How long a pod that has joined may still look unready. */
const readinessLagMs = 10_000;

/**
 * The lead makes the leaving ranks unready once they are idle. A rank that has only just joined looks the
 * same, and may have work already, so unreadiness counts only once the shrink has stood for a while.
 */
function isDrained({ state, now }: Context, plan: Plan, ranks: Rank[]): boolean {
  const [lead, ...workers] = currentRanks(ranks);
  const isUp = ({ state }: Rank): boolean => state === "Ready" || state === "Joining";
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
 * What to change on the Job. Its annotations hold what was last written, so that a field is written when
 * the user changes it, and never because a queue has.
 */
function jobChanges(
  context: Context,
  plan: Plan,
  job: Job,
  ranks: Rank[],
): { marks: Record<string, string>; spec: Partial<Job["spec"]> } {
  const marks: Record<string, string> = {};
  const spec: Partial<NonNullable<Job["spec"]>> = {};
  const suspend = plan.spec.suspend ?? false;
  if (suspend !== (job.metadata.annotations?.[annotations.suspend] === "true") && !isQueued(job)) {
    marks[annotations.suspend] = String(suspend);
    spec.suspend = suspend;
  }
  if (plan.size > appliedSize(job) || (plan.size < appliedSize(job) && isDrained(context, plan, ranks))) {
    marks[annotations.size] = String(plan.size);
    spec.parallelism = spec.completions = plan.size;
  }
  return { marks, spec };
}

export async function updateJob(context: Context, plan: Plan, job: Job, ranks: Rank[]): Promise<Job> {
  const { client, caches, state } = context;
  if (plan.size >= appliedSize(job)) state.shrink = undefined;
  const { marks, spec } = jobChanges(context, plan, job, ranks);
  if (spec?.parallelism) state.shrink = undefined;
  if (Object.keys(marks).length === 0) return job;
  const group = spec?.parallelism && podGroup(plan);
  // A gang larger than the cluster would never again admit a replacement pod.
  if (group)
    await client.patch(group.kind, group.object.metadata, { spec: group.object.spec }).catch(ignoring(404));
  const scripts = spec?.parallelism && ownChild(caches.configMaps, plan.cluster, entrypointName(plan.name));
  if (scripts) {
    const sized = { metadata: { uid: scripts.metadata.uid }, data: { size: String(plan.size) } };
    await client.patch(caches.configMaps.kind, scripts.metadata, sized).catch(ignoring(404));
  }
  const patch = { metadata: { uid: job.metadata.uid, annotations: marks }, spec };
  return caches.jobs.remember(await client.patch(caches.jobs.kind, job.metadata, patch));
}

/** What a pod should carry: its index, and for a worker the lead's address, for the lead the size to keep. */
function marksFor(plan: Plan, job: Job, rank: Rank, leadIp: string | undefined): Marks | undefined {
  const index = { [labels.index]: String(rank.index) };
  if (plan.isRemote) return { labels: index };
  if (rank.index === 0) {
    // A queue may admit fewer pods than were asked for.
    const size = plan.size === appliedSize(job) ? (job.spec?.parallelism ?? plan.size) : plan.size;
    const isNews = size !== plan.initialSize || rank.pod.metadata.annotations?.[annotations.size];
    return { labels: index, annotations: isNews ? { [annotations.size]: String(size) } : {} };
  }
  if (leadIp) return { labels: index, annotations: { [annotations.leadIp]: leadIp } };
  // The address is usually a moment away, and one patch can then carry both.
  return rank.state === "Scheduling" || rank.state === "StartingContainers" ? undefined : { labels: index };
}

function lacks(present: Record<string, string> | undefined, wanted: Record<string, string> = {}): boolean {
  return Object.entries(wanted).some(([key, value]) => present?.[key] !== value);
}

export async function markPods(
  { client, caches }: Context,
  plan: Plan,
  job: Job,
  ranks: Rank[],
): Promise<void> {
  const alive = ranks.filter(({ state }) => !["Stopping", "Lost", "Failed", "Done"].includes(state));
  const leadIp = alive.find(({ index }) => index === 0)?.pod.status?.podIP;
  const pending = alive.flatMap((rank) => {
    const { metadata } = rank.pod;
    const marks = marksFor(plan, job, rank, leadIp);
    return marks && (lacks(metadata.labels, marks.labels) || lacks(metadata.annotations, marks.annotations))
      ? [{ metadata, marks }]
      : [];
  });
  const queue = pending.values();
  const work = async (): Promise<void> => {
    for (const { metadata, marks } of queue) {
      const patched = await client
        .patch(caches.pods.kind, metadata, { metadata: { uid: metadata.uid, ...marks } })
        .catch(ignoring(404));
      if (patched) caches.pods.remember(patched);
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrentPatches, pending.length) }, work));
}
