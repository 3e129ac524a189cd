import { awaitAll } from "../../../controller/await-all.ts";
import { findChild } from "../../../controller/children.ts";
import { writeStatus } from "../../../controller/status.ts";
import { isFinal } from "../../lifecycle.ts";
import { jobName } from "../../names.ts";
import type { TargetResult } from "../api/status.ts";
import type { JobStatus, VirtualObject } from "../api/virtual-object.ts";
import type { Context } from "./context.ts";
import type { Failure } from "./execution/failure.ts";
import { endedStatus } from "./execution/job.ts";
import { resultOf } from "./status/results.ts";

function unknown(cause: string): Failure {
  return { reason: "OutcomeUnknown", message: `outcome unknown: ${cause}` };
}

/**
 * Whether a job's command has certainly not started. That includes a job that this process claimed but did
 * not launch, because the response to the claim was lost.
 */
function isUnstarted({ state }: Context, index: number, { status }: VirtualObject): boolean {
  return !status?.phase || (status.claim === state.claim && !state.launched.has(index));
}

/**
 * Whether another controller can take the running jobs over. The Call must be durable, and have a spec that this
 * version can parse.
 */
function isDurable({ state }: Context): boolean {
  return !!state.compiled?.value.spec.durable;
}

/** Returns the current status of a scheduled job, or `undefined` if the job has yet to start. */
async function inspect(context: Context, index: number, known: TargetResult): Promise<JobStatus | undefined> {
  const { client, caches, executions, call, now } = context;
  const { uid, name } = call.metadata;
  // This is checked before the cache is read, because an execution stays listed until its result is in the
  // cache.
  const isRunningHere = executions.has(uid, index);
  const record = await findChild(client, caches.jobs, call, jobName(name, index));
  if (!record) {
    const failure = unknown("its VirtualObject was deleted");
    executions.stop(uid, failure, index);
    return endedStatus({ outcome: { startTime: known.startTime } }, failure, now());
  }
  if (isRunningHere || isFinal(record.status?.phase)) return { phase: "Running", ...record.status };
  if (isUnstarted(context, index, record)) return undefined;
  if (isDurable(context)) return record.status;
  const status = endedStatus(
    record.status,
    unknown("its controller was lost; the process may still be running"),
    now(),
  );
  await writeStatus(client, caches.jobs, record, status);
  return status;
}

/** Brings the results up to date with the VirtualObjects, and fails the jobs that no one is running or can take over. */
export function collect(context: Context, results: TargetResult[]): Promise<TargetResult[]> {
  return awaitAll(
    results.map(async (known, index) => {
      if (!known.phase || isFinal(known.phase)) return known;
      const status = await inspect(context, index, known);
      if (!status) return known;
      // A controller that takes a job over must know its pod.
      const uid = isDurable(context) && !isFinal(status.phase) ? known.uid : undefined;
      return { ...resultOf(known, status, results.length), uid };
    }),
  );
}
