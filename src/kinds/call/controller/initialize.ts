import { ExpressionError } from "../../../frisbee/expressions/error.ts";
import { timelineOffsets } from "../../../frisbee/schedule/timeline.ts";
import { timestamp } from "../../../kube/objects.ts";
import { maximumJobs } from "../api/names.ts";
import type { CallStatus } from "../api/status.ts";
import { checkAdmitted } from "./admission.ts";
import type { Pass } from "./context.ts";
import { FieldError, TerminalError, WaitError } from "./errors.ts";
import { rankTargets, selectedTargets } from "./targets/pods.ts";
import { serviceTargets } from "./targets/services.ts";
import { readTrigger } from "./triggers.ts";

/** The size above which `status.queuedJobs` is left out. */
const queueBytes = 128 * 1024;

function timelineOf({ call, compiled }: Pass, jobs: number): string[] | undefined {
  const timeline = compiled.spec.schedule?.timeline;
  const createdAt = Date.parse(call.metadata.creationTimestamp ?? "");
  try {
    return (
      timeline && timelineOffsets(timeline, jobs).map((seconds) => timestamp(createdAt + seconds * 1000))
    );
  } catch (cause) {
    throw cause instanceof ExpressionError
      ? new FieldError("spec.schedule.timeline", cause.message, { cause })
      : cause;
  }
}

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
  const readings = [event, until].flatMap((trigger) => (trigger ? [readTrigger(pass, trigger, [])] : []));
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
    queuedJobs:
      queue.length > 0 && Buffer.byteLength(JSON.stringify(queue)) <= queueBytes ? queue : undefined,
    scheduledJobs: -1,
    expectedTimeline: timelineOf(pass, targets.length),
  };
}
