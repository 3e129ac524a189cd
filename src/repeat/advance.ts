import type { Cache } from "../controller/cache.ts";
import { createChild } from "../controller/children.ts";
import { earliest, type Setup } from "../controller/reconciler.ts";
import { ignoring } from "../kube/errors.ts";
import { keyOf, type Metadata, timestamp } from "../kube/objects.ts";
import { isReplaced, type Repeatable, type RunsStatus, requestedRunName, runAnnotations } from "./api.ts";
import { historyOf, runsOf, summaryOf } from "./history.ts";
import { planRun, type RunPlan, skippedBefore, successDueTime, withAnswered } from "./plan.ts";
import type { Recurrence } from "./recurrence.ts";

/** A parent during one pass, with all that depends on its kind. */
export interface RunParent<T extends Repeatable> extends Pick<Setup, "client" | "now" | "enqueue"> {
  cache: Cache<T>;
  object: T;
  recurrence?: Recurrence;
  /** A digest of what a run does. If it is set, each new value asks for a run. */
  revision?: string;
  isSuspended?: boolean;
  /** Why no run may start just now, if none may. `isDue` says whether one would otherwise. */
  whyPaused(isDue: boolean): Promise<string | undefined>;
  runOf(metadata: Pick<Metadata, "name" | "annotations">): T;
  /**
   * Whether a run has only waited so far, so that the next run replaces it. The spec may have been corrected meanwhile.
   */
  givesWay(run: T, isChanged: boolean): boolean;
}

export interface Advanced {
  status: RunsStatus;
  /** What the parent does or waits for, if anything. */
  note?: string;
  /** Whether a run has yet to end, or one that was asked for has yet to start. */
  isBusy: boolean;
  requeueAt?: number;
  afterWrite: () => Promise<void>;
}

/** How many ended runs a parent without `repeat` keeps. */
const defaultHistoryLimit = 10;

/** A run's name comes from its tick or its number, so that no tick or request can start two. */
async function startRun<T extends Repeatable>(
  parent: RunParent<T>,
  { requestedRuns = 0 }: RunsStatus,
  { tick, request }: RunPlan,
): Promise<void> {
  const { client, cache, object } = parent;
  const run = parent.runOf({
    name: request
      ? requestedRunName(object, requestedRuns + 1)
      : `${object.metadata.name}-${Math.floor(tick! / 1000)}`,
    annotations: {
      ...(tick !== undefined && { [runAnnotations.tick]: timestamp(tick) }),
      ...(request && { [runAnnotations.request]: JSON.stringify(request) }),
    },
  });
  cache.remember(await createChild(client, object, { kind: cache.kind, object: run }));
}

/** Annotates a run as replaced. The run's own pass then stops it. */
async function markReplaced<T extends Repeatable>({ client, cache }: RunParent<T>, run: T): Promise<void> {
  if (isReplaced(run)) return;
  const { resourceVersion } = run.metadata;
  const patch = { metadata: { resourceVersion, annotations: { [runAnnotations.replaced]: "true" } } };
  const marked = await client.patch(cache.kind, run.metadata, patch).catch(ignoring(404));
  if (marked) cache.remember(marked);
}

function describe({ action, tick, next, request }: RunPlan, active: Repeatable[]): string | undefined {
  const names = active.map(({ metadata }) => metadata.name).join(", ");
  const due = request ? "the run that was asked for" : tick && `the run for ${timestamp(tick)}`;
  if (action === "wait") return `${due} waits for ${names} to end`;
  if (action === "replace") return `stopping ${names}, for ${due}`;
  if (next === undefined) return undefined;
  return `${active.length > 0 ? `${active.length} running; ` : ""}the next run is at ${timestamp(next)}`;
}

function missedTime<T extends Repeatable>(
  { object, recurrence }: RunParent<T>,
  status: RunsStatus,
  { action, tick }: RunPlan,
): string | undefined {
  if (!recurrence || tick === undefined) return undefined;
  if (action === "miss") return timestamp(tick);
  return action === "start" ? skippedBefore(object, recurrence, status, tick) : undefined;
}

function nextPassAt(
  recurrence: Recurrence | undefined,
  { action, tick = Infinity, next }: RunPlan,
): number | undefined {
  const missedAt = tick + (recurrence?.startingDeadlineSeconds ?? Infinity) * 1000 + 1;
  return earliest(next, action === "wait" || action === "replace" ? missedAt : undefined);
}

/** Takes one step of a parent. It starts the run that is due, and deletes the runs beyond the history limit. */
export async function advanceRuns<T extends Repeatable>(parent: RunParent<T>): Promise<Advanced> {
  const { client, cache, object, recurrence, now } = parent;
  const activeRuns = (): T[] => runsOf(cache, object).filter(({ status }) => !status?.completionTime);
  const before = withAnswered(object, object.status ?? {}, runsOf(cache, object));
  const wanted = planRun(parent, before, activeRuns().length, now());
  const pauseReason = await parent.whyPaused(wanted.action === "start" || wanted.action === "replace");
  const plan: RunPlan = pauseReason ? { action: "none" } : wanted;
  if (plan.action === "start") await startRun(parent, before, plan);

  const [runs, active] = [runsOf(cache, object), activeRuns()];
  const ended = runs.filter((run) => !active.includes(run));
  // A run is deleted only once its end is stored, or it would be taken for one that was lost.
  const isStored = (run: T): boolean =>
    !before.runs?.some(({ name, completionTime }) => name === run.metadata.name && !completionTime);
  const expired = pauseReason
    ? []
    : ended.slice(0, -(recurrence?.historyLimit ?? defaultHistoryLimit)).filter(isStored);
  const history = historyOf(before, runs.map(summaryOf), now());
  const isChanged = !!plan.request && plan.request.lastRevision !== before.lastRevision;
  return {
    status: {
      ...withAnswered(object, before, runs),
      ...history,
      runs: history.runs.filter(({ name }) => !expired.some(({ metadata }) => metadata.name === name)),
      lastMissedTime: missedTime(parent, before, plan) ?? before.lastMissedTime,
      nextScheduleTime: plan.next === undefined ? undefined : timestamp(plan.next),
      successDueTime:
        recurrence && !parent.isSuspended
          ? successDueTime(object, recurrence, history.lastSuccessTime)
          : undefined,
    },
    note: pauseReason ?? describe(plan, active),
    isBusy: active.length > 0 || !!wanted.request,
    requeueAt: nextPassAt(recurrence, plan),
    afterWrite: async () => {
      for (const run of active) {
        if (!run.status?.observedGeneration) parent.enqueue(keyOf(run));
        if (plan.action === "replace" || (plan.action === "wait" && parent.givesWay(run, isChanged)))
          await markReplaced(parent, run);
      }
      for (const run of expired) await client.delete(cache.kind, run);
    },
  };
}
