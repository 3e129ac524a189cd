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
import { isRetry, pendingIfRetried, tryKey } from "./retry.ts";
import { resultOf } from "./status/results.ts";

function unknown(cause: string): Failure {
  return { reason: "OutcomeUnknown", message: `outcome unknown: ${cause}` };
}

/**
 * Whether a job's command has certainly not started. That includes a job that this process claimed but did
 * not launch, because the response to the claim was lost.
 */
function isUnstarted({ state }: Context, index: number, record: VirtualObject): boolean {
  const { phase, claim } = record.status ?? {};
  return (
    !phase || phase === "Pending" || (claim === state.claim && !state.launched.has(tryKey(index, record)))
  );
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
  const { client, caches, executions, state, call, now } = context;
  const { uid, name } = call.metadata;
  // This is checked before the cache is read, because an execution stays listed until its result is in the
  // cache.
  const isRunningHere = executions.has(uid, index);
  const record = await findChild(client, caches.jobs, call, jobName(name, index));
  if (!record) {
    const failure = unknown("its VirtualObject was deleted");
    executions.stop(uid, failure, index);
    return endedStatus({ outcome: { startTime: known.startTime, attempts: known.attempts } }, failure, now());
  }
  if (isFinal(record.status?.phase)) return record.status;
  // The next try must wait until the last one has left the list of executions.
  if (isRunningHere) return { ...record.status, phase: "Running" };
  if (isUnstarted(context, index, record))
    return isRetry(record) ? { ...record.status, phase: "Pending" } : undefined;
  if (isDurable(context)) return record.status;
  const lost = unknown("its controller was lost; the process may still be running");
  const status = pendingIfRetried(state.compiled?.value.spec, endedStatus(record.status, lost, now()));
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
      const { name: target, uid } = status.pod ?? { name: known.target, uid: known.uid };
      // A controller that takes a job over, or tries it again, must know its pod.
      const needsPod = isDurable(context) || context.call.spec?.retryUnknown;
      return {
        ...resultOf({ ...known, target }, status, results.length),
        uid: needsPod && !isFinal(status.phase) ? uid : undefined,
      };
    }),
  );
}
