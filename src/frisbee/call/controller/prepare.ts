import { awaitAll } from "../../../controller/await-all.ts";
import { createChild, ownChild } from "../../../controller/children.ts";
import { writeStatus } from "../../../controller/status.ts";
import { toWaitError, WaitError } from "../../errors.ts";
import type { CallStatus, TargetResult } from "../api/status.ts";
import { type VirtualObject, virtualObjects } from "../api/virtual-object.ts";
import { virtualObjectOf } from "./children.ts";
import type { CallPass } from "./context.ts";
import { type Candidate, locatorOf } from "./launch.ts";
import { abandoned, isRetry, whereToRetry } from "./retry.ts";
import { Replacements } from "./targets/replacement.ts";

/** Finds the pods of the jobs that are to start, and creates their VirtualObjects. */

export interface Prepared {
  /** The jobs that can be claimed. */
  ready: Candidate[];
  /** The jobs that wait, as for their pods. */
  waiting: { index: number; wait: WaitError }[];
  /**
   * Why a VirtualObject could not be made. Jobs are scheduled in order, so `ready` and `waiting` end before that job.
   */
  blocked?: WaitError;
}

/** A job with the pod that it is to run in. */
type Placement = Omit<Candidate, "index" | "record">;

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

async function place(
  pass: CallPass,
  status: CallStatus,
  index: number,
  result: TargetResult,
): Promise<Placement | WaitError> {
  const relocate = locatorOf(pass, result, status.queuedJobs?.[index]);
  const execTarget = await relocate(false);
  return execTarget instanceof WaitError ? execTarget : { result, relocate, execTarget };
}

/** Places a job's first try. A job whose `startTimeout` has passed is still claimed, and then ends as not run. */
async function placeFirst(
  pass: CallPass,
  status: CallStatus,
  index: number,
  record: VirtualObject,
): Promise<Placement | WaitError> {
  const { compiled, now } = pass;
  const result = status.results?.[index] as TargetResult;
  const found = await place(pass, status, index, result);
  if (!(found instanceof WaitError) || !compiled.startTimeoutMs) return found;
  const delayMs = Date.parse(record.metadata.creationTimestamp ?? "") + compiled.startTimeoutMs - now();
  if (delayMs > 0) return new WaitError(found.message, { ...found.until, delayMs });
  const execTarget = {
    gone: `the startTimeout of ${compiled.spec.startTimeout} passed while ${found.message}`,
  };
  return { result, execTarget, relocate: () => Promise.resolve(execTarget) };
}

/** Places a later try in the job's own pod, or else in one that has replaced it. It fails a job that can have neither. */
async function placeAgain(
  pass: CallPass,
  status: CallStatus,
  { index, record }: Pick<Candidate, "index" | "record">,
  replacements: Replacements,
): Promise<Placement | WaitError> {
  const result = status.results?.[index] as TargetResult;
  const found = await whereToRetry(pass, record, async () => {
    const own = await place(pass, status, index, result);
    if (own instanceof WaitError || !("gone" in own.execTarget)) return own;
    const other = await replacements.find(index, own.execTarget.gone);
    if (other instanceof WaitError) return other;
    if ("gone" in other) return { ...own, execTarget: other };
    return place(pass, status, index, { ...result, target: other.metadata.name, uid: other.metadata.uid });
  });
  if (!("gone" in found)) return found;
  await writeStatus(pass.client, pass.caches.jobs, record, abandoned(record.status, found.gone));
  return new WaitError(`${record.metadata.name} cannot be tried again: ${found.gone}`, { delayMs: 0 });
}

export async function prepare(pass: CallPass, status: CallStatus, indexes: number[]): Promise<Prepared> {
  const replacements = new Replacements(pass, status);
  const steps = await awaitAll(
    indexes.map(async (index) => {
      const record = await recordOf(pass, status.results?.[index] as TargetResult, index);
      if (record instanceof WaitError) return record;
      const found = await (isRetry(record)
        ? placeAgain(pass, status, { index, record }, replacements)
        : placeFirst(pass, status, index, record));
      return { index, record, found };
    }),
  );
  const prepared: Prepared = { ready: [], waiting: [] };
  for (const step of steps) {
    if (step instanceof WaitError) return { ...prepared, blocked: step };
    const { index, record, found } = step;
    if (found instanceof WaitError) prepared.waiting.push({ index, wait: found });
    else prepared.ready.push({ index, record, ...found });
  }
  return prepared;
}
