import { earliest } from "../../../controller/reconciler.ts";
import { timestamp } from "../../../kube/objects.ts";
import type { CallStatus, Result } from "../api/status.ts";
import type { CallResult, Pass } from "./context.ts";
import { timeAfter } from "./errors.ts";
import { launch, prepare } from "./launch.ts";
import { pace, type StartLimit } from "./pace.ts";
import { count, failed, type PhaseAndReason, summarizeScheduled } from "./status/phase.ts";
import { isUntilMet, statusOf, withAllScheduled } from "./status/status.ts";
import { readTrigger, type TriggerState } from "./triggers.ts";

/** How many jobs one pass starts, so that a large Call neither holds a worker nor storms the API server. */
const batchSize = 32;

function startedIn({ scheduledJobs = -1 }: CallStatus): number {
  return scheduledJobs + 1;
}

function readUntil(pass: Pass, progress: CallStatus, results: Result[]): TriggerState | undefined {
  if (!pass.compiled.until || isUntilMet(progress)) return undefined;
  // The Call fails for good if `suspendWhen` never held, so that needs a query that was sent after the last
  // job ended.
  const isOver = count(results, "Success", "Failed") === results.length;
  const ends = results.map(({ completionTime = "" }) => Date.parse(completionTime) || 0);
  return readTrigger(
    pass,
    pass.compiled.until,
    results,
    isOver ? Math.min(pass.now(), Math.max(...ends)) : 0,
  );
}

/** How many more jobs may start now. */
function startLimitOf(
  pass: Pass,
  progress: CallStatus,
  until: TriggerState | undefined,
): StartLimit & Pick<TriggerState, "delayMs"> {
  const { call, compiled, now } = pass;
  const { results = [] } = progress;
  const started = startedIn(progress);
  if (started === results.length || isUntilMet(progress)) return { count: 0 };
  if (pass.pauseReason) return { count: 0, note: pass.pauseReason };
  const active = count(results, "Pending", "Running");
  const createdAt = Date.parse(call.metadata.creationTimestamp ?? "");
  const paced = pace(compiled, { ...progress, createdAt, started, active }, now());
  const event = compiled.event && readTrigger(pass, compiled.event, results);
  if (event && !event.holds) {
    const isStuck = compiled.event?.type === "state" && active === 0;
    return {
      count: 0,
      note: event.note + (isStuck ? ", and no job runs that could change it" : ""),
      delayMs: event.delayMs,
    };
  }
  if (until && until.holds === undefined) return { count: 0 };
  // A `state` condition must see each job running before it decides on the next, so jobs then start one at a
  // time.
  const isWatched = compiled.event?.type === "state" || compiled.until?.type === "state";
  const most = isWatched ? Number(count(results, "Pending") === 0) : batchSize;
  return { ...paced, count: Math.min(paced.count, most, results.length - started) };
}

function pending(
  progress: CallStatus,
  until: TriggerState | undefined,
  notes: (string | undefined)[],
): PhaseAndReason {
  const scheduled = `Scheduled jobs: '${startedIn(progress)}/${progress.results?.length}'`;
  const message = [scheduled, until?.note, ...notes].filter(Boolean).join("; ");
  return { phase: "Pending", reason: until ? "SpawnUntilEvent" : "Pending", message };
}

function withScheduled(progress: CallStatus, last: number, now: number): CallStatus {
  if (last < startedIn(progress)) return progress;
  const results = progress.results?.map((result, index) =>
    index <= last ? { phase: "Pending", ...result } : result,
  );
  return { ...progress, results, scheduledJobs: last, lastScheduleTime: timestamp(now) };
}

/**
 * Starts the jobs that are due, or ends the Call. The Call must have its list of jobs, and must not have
 * failed.
 */
export async function advance(pass: Pass, before: CallStatus): Promise<CallResult> {
  const { call, now } = pass;
  const { results = [] } = before;
  const reading = readUntil(pass, before, results);
  const isMet = reading?.holds;
  const until = isMet ? undefined : reading;
  let progress = isMet ? withAllScheduled(before, "UntilCondition", now()) : before;
  if (until?.holds === false && count(results, "Success", "Failed") === results.length) {
    const summary = failed(`all ${results.length} jobs have run, and ${until.note}`, "MaxInstancesReached");
    return { status: statusOf(progress, summary, now()) };
  }
  const startLimit = startLimitOf(pass, progress, until);
  const unclaimed = results.flatMap(({ phase }, index) =>
    phase === "Pending" && !pass.pauseReason ? [index] : [],
  );
  const due = Array.from({ length: startLimit.count }, (_, offset) => startedIn(before) + offset);
  const { ready, wait } = await prepare(pass, progress, [...unclaimed, ...due]);
  progress = withScheduled(progress, Math.max(-1, ...ready.map(({ index }) => index)), now());
  const isAllStarted = startedIn(progress) === results.length;
  const isSchedulingDone = !until && !wait && (isAllStarted || isUntilMet(progress));
  if (isSchedulingDone) progress = withAllScheduled(progress, "AtLeastOneJobIsRunning", now());
  const summary = isSchedulingDone
    ? summarizeScheduled(call.metadata.name, progress.results ?? [], isUntilMet(progress))
    : pending(progress, until, [wait?.message ?? (isAllStarted ? undefined : startLimit.note)]);
  return {
    status: statusOf(progress, summary, now()),
    afterWrite: () => launch(pass, ready),
    dependencies: wait?.until.dependencies,
    requeueAt: earliest(
      startLimit.at,
      ...[startLimit, until, wait?.until].map((each) => timeAfter(each, now())),
    ),
  };
}
