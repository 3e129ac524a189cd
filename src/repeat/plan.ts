import { timestamp } from "../kube/objects.ts";
import { type Repeatable, type Request, type RunsStatus, requestedRunName, runAnnotations } from "./api.ts";
import { latestTick } from "./cron.ts";
import { tickOf } from "./history.ts";
import { decideRun, type Recurrence, type RunDecision, startOrWait } from "./recurrence.ts";

/** Decides which run of a parent is due, from its ticks, its trigger and its revision. */

export interface RunPlan extends Partial<Pick<RunDecision, "next">> {
  action: RunDecision["action"];
  /** The tick that is due or missed, if one is. A run that is asked for at that time serves it too. */
  tick?: number;
  /** Set if a trigger or a change asks for a run. */
  request?: Request;
}

function createdAt({ metadata }: Repeatable): number {
  return Date.parse(metadata.creationTimestamp ?? "");
}

/**
 * A parent's status, with the ticks and requests that its runs answer. A crash may have come between creating a run and
 * storing what it answers.
 */
export function withAnswered(parent: Repeatable, status: RunsStatus, runs: Repeatable[]): RunsStatus {
  const count = (status.requestedRuns ?? 0) + 1;
  const unrecorded = runs.find(({ metadata }) => metadata.name === requestedRunName(parent, count));
  const request = unrecorded?.metadata.annotations?.[runAnnotations.request];
  const { lastTrigger, lastRevision } = JSON.parse(request ?? "{}") as Request;
  return {
    ...status,
    ...(request && { lastTrigger, lastRevision, requestedRuns: count }),
    lastScheduleTime: [status.lastScheduleTime, ...runs.map(tickOf)].filter(Boolean).sort().at(-1),
  };
}

export function planRun(
  { object, recurrence, revision }: { object: Repeatable; recurrence?: Recurrence; revision?: string },
  status: RunsStatus,
  activeRuns: number,
  now: number,
): RunPlan {
  const past = { ...status, createdAt: createdAt(object), activeRuns };
  const { action = "none", tick, next } = (recurrence && decideRun(recurrence, past, now)) ?? {};
  const scheduled = { action, tick: action === "none" ? undefined : tick, next };
  const request = {
    lastTrigger: object.metadata.annotations?.[runAnnotations.trigger] || status.lastTrigger,
    lastRevision: revision ?? status.lastRevision,
  };
  const isRequested =
    request.lastTrigger !== status.lastTrigger || request.lastRevision !== status.lastRevision;
  if (!isRequested || action === "miss") return scheduled;
  return { ...scheduled, action: startOrWait(recurrence?.overlap ?? "Forbid", activeRuns), request };
}

/** The tick before `tick`, if it got no run. Only the latest of the ticks that have passed ever gets one. */
export function skippedBefore(
  parent: Repeatable,
  { ticks }: Recurrence,
  { lastScheduleTime = "", lastMissedTime = "" }: RunsStatus,
  tick: number,
): string | undefined {
  const origin = createdAt(parent);
  const handled = Math.max(origin, Date.parse(lastScheduleTime) || 0, Date.parse(lastMissedTime) || 0);
  const skipped = latestTick(ticks, handled, tick - 1, origin);
  return skipped === undefined ? undefined : timestamp(skipped);
}

/** The time by which a parent must succeed again: the second tick after its last success, or after its creation. */
export function successDueTime(parent: Repeatable, { ticks }: Recurrence, lastSuccessTime = ""): string {
  const origin = createdAt(parent);
  return timestamp(ticks(ticks(Date.parse(lastSuccessTime) || origin, origin), origin));
}
