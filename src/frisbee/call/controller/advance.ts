import { awaitAll } from "../../../controller/await-all.ts";
import { createChild, ownChild } from "../../../controller/children.ts";
import { pods } from "../../../kube/resources.ts";
import { toWaitError, WaitError } from "../../errors.ts";
import { advance } from "../../jobs/advance.ts";
import { count } from "../../jobs/phase.ts";
import type { CallStatus, TargetResult } from "../api/status.ts";
import { type VirtualObject, virtualObjects } from "../api/virtual-object.ts";
import { virtualObjectOf } from "./children.ts";
import type { CallPass, CallResult } from "./context.ts";
import { parentOf } from "./context.ts";
import { type Candidate, launch, locatorOf } from "./launch.ts";

/**
 * Decides which of a Call's jobs start. A job whose pod does not exist yet is still scheduled, and its wait holds up no
 * other job.
 */

interface Prepared {
  /** The jobs that can be claimed. */
  ready: Candidate[];
  /** The jobs that wait for their pods, each with the time at which it gives up. */
  waiting: { index: number; wait: WaitError; giveUpAt: number }[];
  /**
   * Why a VirtualObject could not be made. Jobs are scheduled in order, so `ready` and `waiting` end before that job.
   */
  blocked?: WaitError;
}

/** No more jobs are scheduled while this many wait, since each pass reads the pod of each. */
const maxWaiting = 64;

async function recordOf(
  pass: CallPass,
  { phase }: TargetResult,
  index: number,
): Promise<VirtualObject | WaitError> {
  const { client, caches, call } = pass;
  const wanted = virtualObjectOf(call, index);
  const known = ownChild(caches.jobs, call, wanted.metadata.name);
  if (known) return known;
  if (phase)
    return (
      (await client.get(virtualObjects, wanted.metadata)) ??
      new WaitError("a VirtualObject has gone", { delayMs: 0 })
    );
  return createChild(client, call, { kind: virtualObjects, object: wanted }).then(
    (created) => caches.jobs.remember(created),
    toWaitError,
  );
}

/** Finds the jobs' pods and creates their VirtualObjects. */
async function prepare(pass: CallPass, status: CallStatus, indexes: number[]): Promise<Prepared> {
  const { compiled, now } = pass;
  const steps = await awaitAll(
    indexes.map(async (index) => {
      const result = status.results?.[index] as TargetResult;
      const relocate = locatorOf(pass, status, index);
      return {
        index,
        result,
        relocate,
        found: await relocate(false),
        record: await recordOf(pass, result, index),
      };
    }),
  );
  const prepared: Prepared = { ready: [], waiting: [] };
  for (const { found, record, ...job } of steps) {
    if (record instanceof WaitError) return { ...prepared, blocked: record };
    const giveUpAt =
      Date.parse(record.metadata.creationTimestamp ?? "") + (compiled.startTimeoutMs ?? Infinity);
    if (found instanceof WaitError && now() < giveUpAt) {
      prepared.waiting.push({ index: job.index, wait: found, giveUpAt });
      continue;
    }
    const gone = `the startTimeout of ${compiled.spec.startTimeout} passed while ${(found as WaitError).message}`;
    prepared.ready.push({ ...job, record, execTarget: found instanceof WaitError ? { gone } : found });
  }
  return prepared;
}

/** Merges the waits of all waiting jobs into one error. */
function waitOf({ call, compiled, now }: CallPass, waiting: Prepared["waiting"]): WaitError | undefined {
  const [first, ...more] = waiting;
  if (!first) return undefined;
  const { namespace } = call.metadata;
  const giveUpAt = Math.min(...waiting.map((each) => each.giveUpAt));
  return new WaitError(first.wait.message + (more.length > 0 ? `; and for ${more.length} more` : ""), {
    dependencies:
      more.length > 0
        ? [{ kind: pods, namespace, labelSelector: compiled.selector }]
        : first.wait.until.dependencies,
    delayMs: giveUpAt < Infinity ? giveUpAt - now() : undefined,
  });
}

function withNotes(status: CallStatus, isOnlyWaiting: boolean): CallStatus {
  const { skipped = [], message } = status;
  const more = skipped.length > 5 ? ", and more" : "";
  return {
    ...status,
    // A run with the reason `WaitingForTarget` is replaced when the next run of its repeating Call is due.
    reason: isOnlyWaiting ? "WaitingForTarget" : status.reason,
    message: skipped.length > 0 ? `${message}; skipped ${skipped.slice(0, 5).join(", ")}${more}` : message,
  };
}

/** Starts the jobs that are due, and those that were scheduled but never claimed. It ends a Call that is done. */
export async function advanceCall(pass: CallPass, before: CallStatus): Promise<CallResult> {
  const { compiled, pauseReason } = pass;
  const { results = [] } = before;
  const unclaimed = results.flatMap(({ phase }, index) =>
    phase === "Pending" && !pauseReason ? [index] : [],
  );
  const earlier = await prepare(pass, before, unclaimed);
  // A job that waits for its pod does not count against the limit on running jobs, unless the jobs must run in order.
  const spare = compiled.spec.schedule?.sequential ? 0 : earlier.waiting.length;
  const limit = earlier.waiting.length >= maxWaiting ? 0 : compiled.limit + spare;
  const running = count(results, "Running");
  let isOnlyWaiting = false;
  const parent = { ...parentOf(pass), pacing: { ...compiled, limit } };
  const result = await advance(parent, before, async (progress, due) => {
    const later = await prepare(pass, progress, earlier.blocked ? [] : due);
    const ready = [...earlier.ready, ...later.ready].slice(0, Math.max(0, compiled.limit - running));
    const waiting = [...earlier.waiting, ...later.waiting];
    isOnlyWaiting = waiting.length > 0 && ready.length + running + due.length === 0;
    return {
      progress,
      last: Math.max(-1, ...[...later.ready, ...later.waiting].map(({ index }) => index)),
      wait: earlier.blocked ?? later.blocked ?? waitOf(pass, waiting),
      afterWrite: () => launch(pass, ready),
    };
  });
  return { ...result, status: withNotes(result.status, isOnlyWaiting) };
}
