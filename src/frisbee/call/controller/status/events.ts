import type { NewEvent } from "../../../../controller/events.ts";
import { runEvents } from "../../../../repeat/history.ts";
import { isFinal } from "../../../lifecycle.ts";
import { jobName } from "../../../names.ts";
import type { StoredCall } from "../../api/call.ts";
import type { CallStatus, TargetResult } from "../../api/status.ts";

/**
 * Only this many jobs, and this many failures, get Events of their own, so that a large Call does not flood
 * the namespace.
 */
const maxJobsWithEvents = 25;

function jobEvents(
  job: string,
  before: TargetResult | undefined,
  after: TargetResult,
  hasEvents: boolean,
): NewEvent[] {
  const events: NewEvent[] = [];
  if (hasEvents && after.startTime && !before?.startTime)
    events.push({ type: "Normal", reason: "VExecBegin", message: job });
  if (hasEvents && after.phase === "Pending" && after.completionTime !== before?.completionTime)
    events.push({ type: "Warning", reason: "Retrying", message: `${job}: ${after.message}` });
  if (!isFinal(after.phase) || isFinal(before?.phase) || !hasEvents) return events;
  if (after.phase === "Success") events.push({ type: "Normal", reason: "VExecSuccess", message: job });
  else events.push({ type: "Warning", reason: "VExecFailed", message: `${job}: ${after.message}` });
  return events;
}

function resultEvents(name: string, previous: TargetResult[], results: TargetResult[]): NewEvent[] {
  let failures = previous.filter(({ phase }) => phase === "Failed").length;
  return results.flatMap((result, index) => {
    const before = previous[index];
    const isEarlyFailure =
      result.phase === "Failed" && before?.phase !== "Failed" && failures++ < maxJobsWithEvents;
    return jobEvents(jobName(name, index), before, result, index < maxJobsWithEvents || isEarlyFailure);
  });
}

/**
 * The Events to record for a change of status. They hold none of the commands' output, since Events are also
 * logged.
 */
export function eventsFor(
  { metadata: { name }, spec, status: previous }: StoredCall,
  next: CallStatus,
): NewEvent[] {
  const { message = "", results = [] } = next;
  const events: NewEvent[] = [];
  if (next.results && !previous?.results)
    events.push({ type: "Normal", reason: "Pending", message: `${results.length} jobs are queued` });
  events.push(...resultEvents(name, previous?.results ?? [], results));
  // Frisbee suspends a Call that fails, and so gives this Event for a failure too.
  const hasJustFailed = next.phase === "Failed" && previous?.phase !== "Failed";
  const isJustSuspended =
    spec?.suspend && !isFinal(next.phase) && next.observedGeneration !== previous?.observedGeneration;
  if (hasJustFailed || isJustSuspended) events.push({ type: "Normal", reason: "Suspended", message });
  return [...events, ...runEvents(previous, next)];
}
