import type { Job } from "../../../kube/objects.ts";
import type { Notice } from "../../../protocol/notice.ts";
import { annotations, labels } from "../../api/names.ts";
import type { Reason } from "../../api/status.ts";
import type { Plan } from "../../plan/plan.ts";
import { entrypointSecondsOf } from "../children/image-entrypoint.ts";
import { withNotice } from "./activity.ts";
import { entrypointRemedy } from "./entrypoint.ts";
import { nodeWait } from "./node-loss.ts";
import type { PhaseAndReason, Wait } from "./phase.ts";
import { isUncounted } from "./pod-end.ts";
import { currentRanks, isUp, leadOf, nameRanks, type Rank } from "./ranks.ts";
import { replacementWait } from "./replacement.ts";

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
        ? `running hooks or connecting to ${plan.traits.remoteLead?.(plan.spec)}`
        : `${(plan.spec.transfer?.upload ?? plan.workspace?.isRequired) ? "receiving files, " : ""}running hooks or joining`,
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

function entrypointWait(plan: Plan, current: Rank[]): Wait | undefined {
  const slow = current.filter(({ awaitsEntrypoint }) => awaitsEntrypoint).map(({ index }) => index);
  const activity = `the image's ENTRYPOINT has yet to run its arguments, and has ${entrypointSecondsOf(plan)} s for that; if it never does, ${entrypointRemedy}`;
  return slow.length > 0 ? { reason: "Joining", message: `${nameRanks(slow)}: ${activity}` } : undefined;
}

/** Why the cluster waits, if a pod is blocked or cannot be created. */
function blockedWait(current: Rank[], event: WarningEvent | undefined): Wait | undefined {
  for (const reason of ["ImagePullFailed", "ContainerBlocked", "Unschedulable"] as const) {
    const stuck = current.filter(({ state }) => state === reason);
    if (stuck[0])
      return { reason, message: `${nameRanks(stuck.map(({ index }) => index))}: ${stuck[0].detail}` };
  }
  if (event?.rank !== undefined)
    return { reason: "ContainerBlocked", message: `rank ${event.rank}: ${event.message}` };
  return event && { reason: "CreateRefused", message: `the Job cannot create pods: ${event.message}` };
}

/**
 * Whether the work has begun, which it has once the lead is ready. If the lead is in another cluster, the work has
 * begun once a quorum of this cluster's pods is ready.
 */
export function hasBegun(plan: Plan, current: Rank[]): boolean {
  if (plan.isRemote)
    return current.filter(({ state }) => state === "Ready").length >= Math.min(plan.quorum, plan.size);
  const lead = leadOf(current);
  if (!lead || lead.state === "Lost") return false;
  return lead.state === "Ready" || lead.report.exitCode !== undefined;
}

/**
 * Whether the attempt that made the phase `Running` is still the present one, although its pods may be unready. A lost
 * lead's attempt is over once the Job has counted that pod, because until then the Job may yet fail.
 */
function isSameAttempt({ cluster: { status }, isRemote, quorum, size }: Plan, current: Rank[]): boolean {
  if (status?.phase !== "Running") return false;
  if (isRemote) {
    const started = current.filter(
      (rank) => isUp(rank) || ["NodeLost", "Done", "Failed"].includes(rank.state),
    );
    return started.length >= Math.min(quorum, size);
  }
  const lead = leadOf(current);
  return (
    !!lead && !!status.leads?.[lead.pod.metadata.name] && (lead.state !== "Lost" || isUncounted(lead.pod))
  );
}

/** What is left to wait for once the pods have the result, and the Job has yet to record it. */
function endingWait(plan: Plan, current: Rank[]): Wait | undefined {
  const ended = current.find(
    ({ index, state }) => state === "Failed" || (state === "Done" && index === 0 && !plan.isRemote),
  );
  if (!ended) return undefined;
  const sidecar = ended.pod.status?.initContainerStatuses?.find(({ state }) => state?.running);
  const stopping = sidecar ? `the sidecar ${sidecar.name} is` : "the pods are";
  return { reason: "Running", message: `the work has ended; ${stopping} stopping` };
}

function runningReason(plan: Plan, job: Job, current: Rank[], wait: Wait | undefined): Wait {
  const applied = Number(job.metadata.annotations?.[annotations.size]);
  const ready = current.filter(({ state }) => state === "Ready").length;
  const size = job.spec?.parallelism ?? 0;
  if (plan.size < applied && wait?.reason !== "NodeLost") {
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

/** What Events add to the status of the Job and its pods. */
export interface Hints {
  event?: WarningEvent;
  /** The newest notice of the present lead. */
  notice?: Notice;
  /** Why the workspace is not up. */
  workspaceTrouble?: string;
}

/** The phase and reason of a MiniCluster whose Job has no result yet. */
export function currentPhaseOf(
  plan: Plan,
  job: Job,
  ranks: Rank[],
  { event, notice, workspaceTrouble }: Hints = {},
): PhaseAndReason {
  const lostNode = nodeWait(plan, ranks);
  if (job.spec?.suspend) return { ...suspendedOrQueued(job), ...lostNode };
  const current = currentRanks(ranks).filter(({ index }) => index < (job.spec?.parallelism ?? 0));
  const wait =
    lostNode ??
    blockedWait(current, event) ??
    replacementWait(plan, job, ranks, current) ??
    entrypointWait(plan, current) ??
    ordinaryWait(plan, job, current);
  if (!hasBegun(plan, current) && !isSameAttempt(plan, current))
    return {
      phase: "Starting",
      ...(wait ?? { reason: "Scheduling", message: "waiting for the Job's pods" }),
    };
  const lead = leadOf(current);
  const usual = runningReason(plan, job, current, wait);
  return {
    phase: "Running",
    ...(endingWait(plan, current) ??
      withNotice(plan, usual, lead && isUp(lead) ? notice : undefined, workspaceTrouble)),
  };
}
