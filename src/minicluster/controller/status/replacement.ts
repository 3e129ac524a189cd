import { deletionRequestedAt, hasCondition } from "../../../controller/pods.ts";
import { type Job, type Pod, timestamp } from "../../../kube/objects.ts";
import type { Plan } from "../../plan/plan.ts";
import type { Wait } from "./phase.ts";
import { isUncounted } from "./pod-end.ts";
import { nameRanks, type Rank } from "./ranks.ts";
import { lastLostRank } from "./result.ts";

/** How many pods the Job has counted as failed. */
function countedLosses({ status }: Job): number {
  return (status?.failed ?? 0) + (status?.uncountedTerminatedPods?.failed?.length ?? 0);
}

/** The Job controller's pause before it creates pods, as the end of a message. It doubles with each pod that has failed. */
function describeBackOff(job: Job, lost?: Rank): string {
  // A pod that was just lost is about to be counted.
  const count = countedLosses(job) || Number(!!lost);
  if (count === 0) return "";
  const seconds = Math.min(10 * 2 ** (count - 1), 600);
  return `; after ${count} lost ${count === 1 ? "pod" : "pods"} the Job backs off for up to ${seconds} s before it creates another`;
}

/** Whether the Job will fail once it has counted this pod, instead of replacing it. */
function isOneTooMany(job: Job, { pod }: Rank): boolean {
  return (
    isUncounted(pod) &&
    countedLosses(job) >= (job.spec?.backoffLimit ?? Infinity) &&
    !hasBeenCounted(job, pod)
  );
}

/** The pod that is being evicted or deleted and will not be replaced, if there is one, as the loss that it will be. */
function removedOneTooMany(job: Job, ranks: Rank[]): Rank | undefined {
  const isEvicted = ({ pod }: Rank): boolean => hasCondition(pod, "DisruptionTarget");
  const removed = ranks.find(
    (rank) => (isEvicted(rank) || rank.pod.metadata.deletionTimestamp) && isOneTooMany(job, rank),
  );
  if (!removed) return undefined;
  return { ...removed, state: "Lost", detail: `its pod was ${isEvicted(removed) ? "evicted" : "deleted"}` };
}

/** The first such pod that was seen, given the one from before. A Job that is suspended counts none of its pods as lost. */
export function lastRemovedOf(job: Job, ranks: Rank[], before: Rank | undefined): Rank | undefined {
  return job.spec?.suspend ? undefined : (before ?? removedOneTooMany(job, ranks));
}

function hasBeenCounted({ status }: Job, { metadata }: Pod): boolean {
  return !!status?.uncountedTerminatedPods?.failed?.includes(metadata.uid ?? "");
}

function stoppingWait(job: Job, current: Rank[]): Wait | undefined {
  const rank = current.find(({ state }) => state === "Stopping");
  // Once a pod has failed, the Job stops the others for good.
  if (!rank || current.some(({ state }) => state === "Failed")) return undefined;
  const { pod } = rank;
  const until = timestamp(Date.parse(pod.metadata.deletionTimestamp ?? ""));
  const next = isOneTooMany(job, rank) ? "backoffLimit allows no replacement" : "is then replaced";
  const message = `pod ${pod.metadata.name} has until ${until} to stop, and ${next}`;
  // A pod that the Job removed itself, as it does on suspension, was not lost.
  return { reason: isUncounted(pod) ? "PodLost" : "Scheduling", message, since: deletionRequestedAt(pod) };
}

/** The indexes whose pod was lost and is gone. Pods are also missing at a start and a resize, but none was lost. */
function vanishedIndexes({ cluster: { status } }: Plan, job: Job, current: Rank[]): number[] {
  const size = job.spec?.parallelism ?? 0;
  const wasWhole = status?.phase === "Running" && status.size === size && !!job.status?.failed;
  if (current.length >= size || !(wasWhole || status?.reason === "PodLost")) return [];
  const present = new Set(current.map(({ index }) => index));
  return Array.from({ length: size }, (_, index) => index).filter((index) => !present.has(index));
}

/** The wait for a pod that takes a lost one's place, from the old pod's grace period until the new one has joined. */
export function replacementWait(plan: Plan, job: Job, all: Rank[], current: Rank[]): Wait | undefined {
  const unreplaced = lastLostRank(current);
  const backOff = describeBackOff(job, unreplaced);
  if (unreplaced && isOneTooMany(job, unreplaced))
    return {
      reason: "PodLost",
      message: `rank ${unreplaced.index} is lost, and backoffLimit allows no replacement: ${unreplaced.detail}`,
    };
  if (unreplaced)
    return {
      reason: "PodLost",
      message: `rank ${unreplaced.index} is being replaced: ${unreplaced.detail}${backOff}`,
    };
  const stopping = stoppingWait(job, current);
  if (stopping) return stopping;
  const gone = vanishedIndexes(plan, job, current);
  if (gone.length > 0) return { reason: "PodLost", message: `${nameRanks(gone)}: the pod is gone${backOff}` };
  const unready = new Set(
    current.filter(({ state }) => state !== "Ready" && state !== "Done").map(({ index }) => index),
  );
  const lost = lastLostRank(all.filter(({ index }) => unready.has(index)));
  if (lost) return { reason: "PodLost", message: `rank ${lost.index} is being replaced: ${lost.detail}` };
  const { phase, reason } = plan.cluster.status ?? {};
  if (phase !== "Running" || reason !== "PodLost" || unready.size === 0) return undefined;
  return {
    reason: "PodLost",
    message: `${nameRanks([...unready])}: starting or joining after a pod was lost`,
  };
}
