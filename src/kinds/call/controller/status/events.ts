import type { NewEvent } from "../../../../controller/events.ts";
import { isFinal } from "../../../../frisbee/lifecycle.ts";
import { jobName } from "../../../../frisbee/names.ts";
import type { StoredCall } from "../../api/call.ts";
import type { CallStatus, Result } from "../../api/status.ts";

/** Beyond these, a large Call would flood the namespace's Events. */
const announcedJobs = 25;

function jobNotices(
  job: string,
  before: Result | undefined,
  after: Result,
  isAnnounced: boolean,
): NewEvent[] {
  const notices: NewEvent[] = [];
  if (isAnnounced && after.startTime && !before?.startTime)
    notices.push({ type: "Normal", reason: "VExecBegin", message: job });
  if (!isFinal(after.phase) || isFinal(before?.phase) || !isAnnounced) return notices;
  if (after.phase === "Success") notices.push({ type: "Normal", reason: "VExecSuccess", message: job });
  else notices.push({ type: "Warning", reason: "VExecFailed", message: `${job}: ${after.message}` });
  return notices;
}

function resultNotices(name: string, previous: Result[], results: Result[]): NewEvent[] {
  let failures = previous.filter(({ phase }) => phase === "Failed").length;
  return results.flatMap((result, index) => {
    const before = previous[index];
    const isEarlyFailure =
      result.phase === "Failed" && before?.phase !== "Failed" && failures++ < announcedJobs;
    return jobNotices(jobName(name, index), before, result, index < announcedJobs || isEarlyFailure);
  });
}

/** The Events that a change of status deserves. No output is in them, since they are logged. */
export function eventsFor(
  { metadata: { name }, spec, status: previous }: StoredCall,
  next: CallStatus,
): NewEvent[] {
  const { message = "", results = [] } = next;
  const notices: NewEvent[] = [];
  if (next.results && !previous?.results)
    notices.push({ type: "Normal", reason: "Pending", message: `${results.length} jobs are queued` });
  notices.push(...resultNotices(name, previous?.results ?? [], results));
  // Frisbee suspends a Call that fails, and so gives this Event for a failure too.
  const hasJustFailed = next.phase === "Failed" && previous?.phase !== "Failed";
  const isJustSuspended =
    spec?.suspend && !isFinal(next.phase) && next.observedGeneration !== previous?.observedGeneration;
  if (hasJustFailed || isJustSuspended) notices.push({ type: "Normal", reason: "Suspended", message });
  if (next.lastMissedTime !== previous?.lastMissedTime)
    notices.push({
      type: "Warning",
      reason: "MissedSchedule",
      message: `the run for ${next.lastMissedTime} passed its deadline`,
    });
  return notices;
}
