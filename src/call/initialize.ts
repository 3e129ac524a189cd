import type { CallStatus } from "../api/frisbee/call-status.ts";
import { maximumJobs } from "../api/frisbee/names.ts";
import { timestamp } from "../kube/objects.ts";
import { checkAdmitted } from "./admission.ts";
import type { Pass } from "./context.ts";
import { ExpressionError } from "./expressions/error.ts";
import { Refusal, Wait } from "./halts.ts";
import { timelineOffsets } from "./schedule/timeline.ts";
import { rankTargets, selectedTargets } from "./targets/pods.ts";
import { serviceTargets } from "./targets/services.ts";
import { readTrigger } from "./triggers.ts";

const queueBytes = 128 * 1024;

function timelineOf({ call, program }: Pass, jobs: number): string[] | undefined {
  const timeline = program.spec.schedule?.timeline;
  const createdAt = Date.parse(call.metadata.creationTimestamp ?? "");
  try {
    return (
      timeline && timelineOffsets(timeline, jobs).map((seconds) => timestamp(createdAt + seconds * 1000))
    );
  } catch (cause) {
    throw cause instanceof ExpressionError
      ? new Refusal(`spec.schedule.timeline: ${cause.message}`, { cause })
      : cause;
  }
}

/** Settles the list of jobs, once every target runs. Until this is stored, nothing has. */
export async function initialize(pass: Pass): Promise<CallStatus> {
  const { client, call, program, memo } = pass;
  const { spec, event, until } = program;
  if (call.status?.queuedJobs)
    throw new Refusal("Frisbee's controller began this Call, so its outcome is unknown; it is not run again");
  if (!memo.isAdmitted) await checkAdmitted(pass);
  memo.isAdmitted = true;
  // Only Prometheus can tell whether a query is valid.
  const readings = [event, until].flatMap((trigger) => (trigger ? [readTrigger(pass, trigger, [])] : []));
  const find = spec.services ? serviceTargets : spec.selector ? selectedTargets : rankTargets;
  const targets = await find(client, call.metadata.namespace ?? "", program);
  const open = readings.find(({ holds }) => holds === undefined);
  if (open) throw new Wait(open.note, open);
  if (targets.length > maximumJobs)
    throw new Refusal(`${targets.length} jobs are over a Call's limit of ${maximumJobs}`);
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
