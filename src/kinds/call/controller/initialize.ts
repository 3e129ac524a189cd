import { TerminalError, WaitError } from "../../../frisbee/errors.ts";
import { noJobs } from "../../../frisbee/expressions/state.ts";
import { queueIfSmall } from "../../../frisbee/jobs/progress.ts";
import { expectedTimeline } from "../../../frisbee/schedule/timeline.ts";
import { readTrigger } from "../../../frisbee/triggers/read.ts";
import { maximumJobs } from "../api/names.ts";
import type { CallStatus } from "../api/status.ts";
import { checkAdmitted } from "./admission.ts";
import type { Pass } from "./context.ts";
import { parentOf } from "./context.ts";
import { rankTargets, selectedTargets } from "./targets/pods.ts";
import { serviceTargets } from "./targets/services.ts";

/**
 * Fixes the Call's list of jobs, and throws a `WaitError` until every target is running. No command runs
 * before this status is stored.
 */
export async function initialize(pass: Pass): Promise<CallStatus> {
  const { client, call, compiled, state } = pass;
  const { spec, event, until } = compiled;
  if (call.status?.queuedJobs)
    throw new TerminalError(
      "Frisbee's controller began this Call, so its outcome is unknown; it is not run again",
    );
  if (!state.isAdmitted) await checkAdmitted(pass);
  state.isAdmitted = true;
  // Only Prometheus can tell whether a query is valid.
  const readings = [event, until].flatMap((trigger) =>
    trigger ? [readTrigger(parentOf(pass), trigger, noJobs)] : [],
  );
  const find = spec.services ? serviceTargets : spec.selector ? selectedTargets : rankTargets;
  const targets = await find(client, call.metadata.namespace ?? "", compiled);
  const unanswered = readings.find(({ holds }) => holds === undefined);
  if (unanswered) throw new WaitError(unanswered.note, unanswered);
  if (targets.length > maximumJobs)
    throw new TerminalError(`${targets.length} jobs are over a Call's limit of ${maximumJobs}`);
  const queue = targets.flatMap(({ callable }) => callable ?? []);
  return {
    results: targets.map(({ metadata, entry }, index) => ({
      target: metadata.name,
      uid: metadata.uid,
      entry: entry === index ? undefined : entry,
    })),
    queuedJobs: queueIfSmall(queue),
    scheduledJobs: -1,
    expectedTimeline: expectedTimeline(call, spec.schedule?.timeline, targets.length),
  };
}
