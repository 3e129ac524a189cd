import type { Cache } from "../controller/cache.ts";
import type { NewCondition } from "../controller/conditions.ts";
import type { NewEvent } from "../controller/events.ts";
import { controllerKey, controllerOf, isOwnedBy } from "../controller/ownership.ts";
import { type KubeObject, keyOf, timestamp } from "../kube/objects.ts";
import { type Repeatable, type Run, type RunsStatus, runAnnotations } from "./api.ts";
import { overdueEvents } from "./health.ts";

/** How a parent finds its runs, and what it remembers of them. */

export function tickOf({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[runAnnotations.tick];
}

function isRun(object: KubeObject): boolean {
  return !!(tickOf(object) ?? object.metadata.annotations?.[runAnnotations.request]);
}

/** For a run, the key of its parent. For any other object of that kind, its own key. */
export function parentOrOwnKey(kind: string, object: KubeObject): string {
  return controllerOf(object)?.kind === kind ? controllerKey(object) : keyOf(object);
}

/** A parent's runs, oldest first. The cache must be indexed by `parentOrOwnKey`. */
export function runsOf<T extends Repeatable>(cache: Cache<T>, parent: T): T[] {
  const order = (run: T): string =>
    `${run.metadata.creationTimestamp} ${tickOf(run) ?? ""} ${run.metadata.name}`;
  return cache
    .ownedBy(keyOf(parent))
    .filter((run) => isOwnedBy(run, parent) && isRun(run) && !run.metadata.deletionTimestamp)
    .sort((a, b) => order(a).localeCompare(order(b), "en", { numeric: true }));
}

/**
 * Whether a run is not yet in its parent's status. Such a run must not start, because if it were then deleted, the
 * parent would create and run it again.
 */
export function isUnrecordedRun<T extends Repeatable>(cache: Cache<T>, run: T): boolean {
  const parent = isRun(run) && !run.status?.observedGeneration ? cache.get(controllerKey(run)) : undefined;
  return (
    !!parent && isOwnedBy(run, parent) && !parent.status?.runs?.some(({ name }) => name === run.metadata.name)
  );
}

export function summaryOf(run: Repeatable): Run {
  const { phase, reason, message, completionTime, conditions } = run.status ?? {};
  const { name, creationTimestamp: startTime = "" } = run.metadata;
  return {
    name,
    scheduledTime: tickOf(run) ?? startTime,
    phase,
    // A Batch's own `reason` is a sentence.
    reason: conditions?.find(({ type }) => type === "Failed")?.reason ?? reason,
    message: message?.slice(0, 300),
    startTime,
    completionTime,
  };
}

/** The runs, the last run and the last success. A run that went before its end was seen is listed once more, as failed. */
export function historyOf(
  previous: RunsStatus,
  current: Run[],
  now: number,
): Pick<RunsStatus, "lastRun" | "lastSuccessTime"> & { runs: Run[] } {
  const hasEnded = ({ phase = "" }: Run): boolean => ["Success", "Succeeded", "Failed"].includes(phase);
  const lost = (previous.runs ?? [])
    .filter((run) => !hasEnded(run) && !current.some(({ name }) => name === run.name))
    .map((run) => ({
      ...run,
      phase: "Failed",
      reason: "OutcomeUnknown",
      message: "it was deleted before it ended, so its outcome is unknown",
      completionTime: timestamp(now),
    }));
  const runs = [...current, ...lost].sort((a, b) => (a.startTime ?? "").localeCompare(b.startTime ?? ""));
  const ended = runs.filter(({ completionTime }) => completionTime);
  const latest = ended.at(-1);
  const successes = ended.flatMap(({ phase, completionTime }) =>
    phase === "Failed" ? [] : [completionTime],
  );
  return {
    runs,
    lastRun:
      latest && (latest.startTime ?? "") >= (previous.lastRun?.startTime ?? "") ? latest : previous.lastRun,
    lastSuccessTime: [previous.lastSuccessTime, ...successes].filter(Boolean).sort().at(-1),
  };
}

export function lastRunConditions({ lastRun }: RunsStatus): NewCondition[] {
  if (!lastRun) return [];
  const { name, phase, reason = "", message = "" } = lastRun;
  const status = phase === "Failed" ? "False" : "True";
  return [{ type: "LastRunSucceeded", status, reason, message: `${name}: ${message}` }];
}

/** The Events of a parent: one for each run that has just failed, for a tick that got no run, and for an overdue success. */
export function runEvents(
  previous: Repeatable["status"],
  next: NonNullable<Repeatable["status"]>,
): NewEvent[] {
  const failedIn = (status: RunsStatus | undefined): Run[] =>
    status?.runs?.filter(({ phase }) => phase === "Failed") ?? [];
  const known = new Set(failedIn(previous).map(({ name }) => name));
  const events = failedIn(next)
    .filter(({ name }) => !known.has(name))
    .map(
      ({ name, message }): NewEvent => ({
        type: "Warning",
        reason: "RunFailed",
        message: `${name}: ${message}`,
      }),
    );
  events.push(...overdueEvents(previous, next));
  const { lastMissedTime: missed = "", lastScheduleTime: started = "" } = next;
  if (!missed || missed === previous?.lastMissedTime) return events;
  const cause = missed > started ? "passed its deadline" : "was skipped, since a later one was due";
  return [
    ...events,
    { type: "Warning", reason: "MissedSchedule", message: `the run for ${missed} ${cause}` },
  ];
}
