import type { Job } from "../../../../kube/objects.ts";
import { annotations, labels } from "../../api/names.ts";
import type { Reason } from "../../api/status.ts";
import type { Plan } from "../plan.ts";
import type { PhaseAndReason } from "./phase.ts";
import { currentRanks, nameRanks, type Rank } from "./ranks.ts";
import { lastLostRank } from "./result.ts";

type Wait = Pick<PhaseAndReason, "reason" | "message">;

/**
 * A Warning Event that explains a wait which the status of the Job and its pods does not. `rank` is set if the Event
 * is about a pod, and unset if it is about the Job.
 */
export interface WarningEvent {
  rank?: number;
  message: string;
}

export const suspended: PhaseAndReason = {
  phase: "Suspended",
  reason: "Suspended",
  message: "spec.suspend is set",
};

function suspendedOrQueued(job: Job): PhaseAndReason {
  if (job.metadata.annotations?.[annotations.suspend] === "true") return suspended;
  const queue = job.metadata.labels?.[labels.queue];
  const message = queue
    ? `waiting for admission to the queue ${queue}`
    : "the Job is suspended, by a queue or by hand";
  return { phase: "Queued", reason: "Queued", message };
}

/** The earliest step of a normal start that some rank is still at, if any is. */
function ordinaryWait(plan: Plan, job: Job, current: Rank[]): Wait | undefined {
  const scheduler = job.spec?.template.spec?.schedulerName ?? "default-scheduler";
  const waits: [Reason & Rank["state"], string][] = [
    [
      "Scheduling",
      scheduler === "default-scheduler" ? "waiting to be scheduled" : `waiting for ${scheduler}`,
    ],
    ["StartingContainers", "pulling images and starting containers"],
    [
      "Joining",
      plan.isRemote
        ? `running hooks or connecting to ${plan.runtime.remoteLead?.(plan.spec)}`
        : "running hooks or joining",
    ],
  ];
  for (const [reason, activity] of waits) {
    const waiting = current.filter(({ state }) => state === reason);
    if (waiting[0])
      return {
        reason,
        message: `${nameRanks(waiting.map(({ index }) => index))}: ${waiting[0].detail ?? activity}`,
      };
  }
  return undefined;
}

/** Why the cluster waits, if a pod is blocked, cannot be created, or is being replaced. */
function abnormalWait(all: Rank[], current: Rank[], event: WarningEvent | undefined): Wait | undefined {
  for (const reason of ["ImagePullFailed", "ContainerBlocked", "Unschedulable"] as const) {
    const stuck = current.filter(({ state }) => state === reason);
    if (stuck[0])
      return { reason, message: `${nameRanks(stuck.map(({ index }) => index))}: ${stuck[0].detail}` };
  }
  if (event?.rank !== undefined)
    return { reason: "ContainerBlocked", message: `rank ${event.rank}: ${event.message}` };
  if (event) return { reason: "CreateRefused", message: `the Job cannot create pods: ${event.message}` };
  const missing = new Set(
    current.filter(({ state }) => state !== "Ready" && state !== "Done").map(({ index }) => index),
  );
  const lost = lastLostRank(all.filter(({ index }) => missing.has(index)));
  return lost && { reason: "PodLost", message: `rank ${lost.index} is being replaced: ${lost.detail}` };
}

/**
 * Whether the work has begun, which it has once the lead is ready. If the lead is in another cluster, the work has
 * begun once a quorum of this cluster's pods is ready.
 */
export function hasBegun(plan: Plan, current: Rank[]): boolean {
  if (plan.isRemote)
    return current.filter(({ state }) => state === "Ready").length >= Math.min(plan.quorum, plan.size);
  return (
    current[0]?.index === 0 && (current[0].state === "Ready" || current[0].report.exitCode !== undefined)
  );
}

function runningReason(plan: Plan, job: Job, current: Rank[], wait: Wait | undefined): Wait {
  const applied = Number(job.metadata.annotations?.[annotations.size]);
  const ready = current.filter(({ state }) => state === "Ready").length;
  const size = job.spec?.parallelism ?? 0;
  const hasEnded =
    plan.runtime.decidedBy === "lead"
      ? current[0]?.state !== "Ready"
      : current.every(({ state }) => state === "Done");
  if (hasEnded && !plan.isRemote)
    return { reason: "Running", message: "the work has ended; the pods are stopping" };
  if (plan.size < applied) {
    const leaving = Array.from({ length: applied - plan.size }, (_, offset) => plan.size + offset);
    return { reason: "Resizing", message: `draining ${nameRanks(leaving)} before shrinking to ${plan.size}` };
  }
  if (wait) return wait;
  const activity = plan.mode === "interactive" ? "up" : "running";
  return {
    reason: "Running",
    message: `${activity} on ${ready < size ? `${ready} of ` : ""}${size} ${size === 1 ? "pod" : "pods"}`,
  };
}

/** The phase and reason of a MiniCluster whose Job has no result yet. */
export function currentPhaseOf(plan: Plan, job: Job, ranks: Rank[], event?: WarningEvent): PhaseAndReason {
  if (job.spec?.suspend) return suspendedOrQueued(job);
  const current = currentRanks(ranks).filter(({ index }) => index < (job.spec?.parallelism ?? 0));
  const wait = abnormalWait(ranks, current, event) ?? ordinaryWait(plan, job, current);
  if (hasBegun(plan, current)) return { phase: "Running", ...runningReason(plan, job, current, wait) };
  return { phase: "Starting", ...(wait ?? { reason: "Scheduling", message: "waiting for the Job's pods" }) };
}
