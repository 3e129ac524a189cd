import type { Managed, Result } from "../../controller/reconciler.ts";
import { earliest } from "../../controller/reconciler.ts";
import { timestamp } from "../../kube/objects.ts";
import { timeAfter, type WaitError } from "../errors.ts";
import type { Jobs } from "../expressions/functions.ts";
import { jobName } from "../names.ts";
import type { Pacing } from "../schedule/pacing.ts";
import type { TriggerContext, TriggerState } from "../triggers/read.ts";
import { jobsByPhase, readTrigger } from "../triggers/read.ts";
import type { StartLimit } from "./pace.ts";
import { pace } from "./pace.ts";
import type { PhaseAndReason } from "./phase.ts";
import { count, failed, summarizeScheduled } from "./phase.ts";
import type { JobResult, Progress } from "./progress.ts";
import { isUntilMet, statusOf, withAllScheduled } from "./status.ts";

/** A Call, a Cluster or a Cascade, during one pass. */
export interface JobParent extends TriggerContext {
  pacing: Pacing;
  /** Why no job may start just now, if none may. */
  pauseReason?: string;
}

/** The result of starting the jobs that were due. Jobs start in order, so none starts after a job that must wait. */
export interface Started<P> {
  progress: P;
  /** The index of the last job that was started, or -1. */
  last: number;
  wait?: WaitError;
  afterWrite?: () => Promise<void>;
}

function jobsOf({ object }: JobParent, results: JobResult[]): Jobs {
  return jobsByPhase(
    results.map(({ phase }, index) => ({ name: jobName(object.metadata.name, index), phase })),
  );
}

/** How many jobs one pass starts, so that a large parent neither holds a worker nor floods the API server. */
const batchSize = 32;

function startedIn({ scheduledJobs = -1 }: Progress): number {
  return scheduledJobs + 1;
}

function readUntil(parent: JobParent, progress: Progress, results: JobResult[]): TriggerState | undefined {
  if (!parent.pacing.until || isUntilMet(progress)) return undefined;
  // The parent fails for good if `suspendWhen` never held, so that needs a query that was sent after the last
  // job ended.
  const isOver = count(results, "Success", "Failed") === results.length;
  const ends = results.map(({ completionTime = "" }) => Date.parse(completionTime) || 0);
  return readTrigger(
    parent,
    parent.pacing.until,
    jobsOf(parent, results),
    isOver ? Math.min(parent.now(), Math.max(...ends)) : 0,
  );
}

/** How many more jobs may start now. */
function startLimitOf(
  parent: JobParent,
  progress: Progress,
  until: TriggerState | undefined,
): StartLimit & Pick<TriggerState, "delayMs"> {
  const { object, pacing, now } = parent;
  const { results = [] } = progress;
  const started = startedIn(progress);
  if (started === results.length || isUntilMet(progress)) return { count: 0 };
  if (parent.pauseReason) return { count: 0, note: parent.pauseReason };
  const active = count(results, "Pending", "Running");
  const createdAt = Date.parse(object.metadata.creationTimestamp ?? "");
  const paced = pace(pacing, { ...progress, createdAt, started, active }, now());
  const event = pacing.event && readTrigger(parent, pacing.event, jobsOf(parent, results));
  if (event && !event.holds) {
    const isStuck = pacing.event?.type === "state" && active === 0;
    return {
      count: 0,
      note: event.note + (isStuck ? ", and no job runs that could change it" : ""),
      delayMs: event.delayMs,
    };
  }
  if (until && until.holds === undefined) return { count: 0 };
  // A `state` condition must see each job running before it decides on the next, so jobs then start one at a
  // time.
  const isWatched = pacing.event?.type === "state" || pacing.until?.type === "state";
  const most = isWatched ? Number(count(results, "Pending") === 0) : batchSize;
  return { ...paced, count: Math.min(paced.count, most, results.length - started) };
}

function pending(
  progress: Progress,
  until: TriggerState | undefined,
  notes: (string | undefined)[],
): PhaseAndReason {
  const scheduled = `Scheduled jobs: '${startedIn(progress)}/${progress.results?.length}'`;
  const message = [scheduled, until?.note, ...notes].filter(Boolean).join("; ");
  return { phase: "Pending", reason: until ? "SpawnUntilEvent" : "Pending", message };
}

export function withScheduled<P extends Progress>(progress: P, last: number, now: number): P {
  if (last < startedIn(progress)) return progress;
  const results = progress.results?.map((result, index) =>
    index <= last ? { phase: "Pending", ...result } : result,
  );
  return { ...progress, results, scheduledJobs: last, lastScheduleTime: timestamp(now) };
}

/**
 * Starts the jobs that are due through `start`, or ends the parent. The parent must have its list of jobs, and must
 * not have failed.
 */
export async function advance<P extends Progress>(
  parent: JobParent,
  before: P,
  start: (progress: P, due: number[]) => Promise<Started<P>>,
): Promise<Omit<Result<Managed>, "status"> & { status: P }> {
  const { object, now } = parent;
  const { results = [] } = before;
  const reading = readUntil(parent, before, results);
  const isMet = reading?.holds;
  const until = isMet ? undefined : reading;
  let progress = isMet ? withAllScheduled(before, "UntilCondition", now()) : before;
  if (until?.holds === false && count(results, "Success", "Failed") === results.length) {
    const summary = failed(`all ${results.length} jobs have run, and ${until.note}`, "MaxInstancesReached");
    return { status: statusOf(progress, summary, now()) };
  }
  const startLimit = startLimitOf(parent, progress, until);

  const due = Array.from({ length: startLimit.count }, (_, offset) => startedIn(before) + offset);
  const { wait, afterWrite, ...started } = await start(progress, due);
  progress = withScheduled(started.progress, started.last, now());
  const isAllStarted = startedIn(progress) === results.length;
  const isSchedulingDone = !until && !wait && (isAllStarted || isUntilMet(progress));
  if (isSchedulingDone) progress = withAllScheduled(progress, "AtLeastOneJobIsRunning", now());
  const summary = isSchedulingDone
    ? summarizeScheduled(object.metadata.name, progress.results ?? [], isUntilMet(progress))
    : pending(progress, until, [wait?.message ?? (isAllStarted ? undefined : startLimit.note)]);
  return {
    status: statusOf(progress, summary, now()),
    afterWrite,
    dependencies: wait?.until.dependencies,
    requeueAt: earliest(
      startLimit.at,
      ...[startLimit, until, wait?.until].map((each) => timeAfter(each, now())),
    ),
  };
}
