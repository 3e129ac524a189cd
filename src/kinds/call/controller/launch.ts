import { awaitAll } from "../../../controller/await-all.ts";
import { BlockedError } from "../../../controller/blocked.ts";
import { createChild, ownChild } from "../../../controller/children.ts";
import { keyOf } from "../../../kube/objects.ts";
import type { CallStatus, Result } from "../api/status.ts";
import { type VirtualObject, virtualObjects } from "../api/virtual-object.ts";
import { virtualObjectOf } from "./children.ts";
import type { Pass } from "./context.ts";
import { TerminalError, WaitError } from "./errors.ts";
import { runJob } from "./execution/job.ts";
import { type ExecTarget, locate } from "./targets/locate.ts";

/*
 * A command runs at most once because of the order of three writes. First, its VirtualObject is created.
 * Second, the Call's status records the job, after which the VirtualObject is never created again. Third, a
 * controller claims the job: it sets the VirtualObject's phase to Running, on the condition that no one else
 * has changed it. Only the controller whose claim succeeds runs the command.
 */

export interface Candidate {
  index: number;
  result: Result;
  record: VirtualObject;
  execTarget: ExecTarget;
  relocate: () => Promise<ExecTarget | WaitError>;
}

/**
 * Converts a `BlockedError` from creating a child into a `WaitError`. It throws a `TerminalError` if the
 * error is final, and rethrows any other error.
 */
export function toWaitError(error: unknown): WaitError {
  if (!(error instanceof BlockedError)) throw error;
  if (error.isFinal) throw new TerminalError(error.message, { cause: error });
  const dependency = error.conflict?.dependency;
  return new WaitError(error.message, dependency ? { dependencies: [dependency] } : { delayMs: 10_000 });
}

async function prepareOne(pass: Pass, status: CallStatus, index: number): Promise<Candidate | WaitError> {
  const { client, caches, call } = pass;
  const result = status.results?.[index] as Result;
  const relocate = (): Promise<ExecTarget | WaitError> => locate(pass, result, status.queuedJobs?.[index]);
  const execTarget = await relocate();
  if (execTarget instanceof WaitError) return execTarget;
  const wanted = virtualObjectOf(call, index);
  try {
    const known = ownChild(caches.jobs, call, wanted.metadata.name);
    if (!known && result.phase) {
      const record = await client.get(virtualObjects, wanted.metadata);
      return record
        ? { index, result, execTarget, record, relocate }
        : new WaitError("a VirtualObject has gone", { delayMs: 0 });
    }
    const record =
      known ??
      caches.jobs.remember(await createChild(client, call, { kind: virtualObjects, object: wanted }));
    return { index, result, execTarget, record, relocate };
  } catch (error) {
    return toWaitError(error);
  }
}

/**
 * Finds the jobs' pods and creates their VirtualObjects. Jobs start in order, so `ready` ends before the
 * first job that must wait.
 */
export async function prepare(
  pass: Pass,
  status: CallStatus,
  indexes: number[],
): Promise<{ ready: Candidate[]; wait?: WaitError }> {
  const ready: Candidate[] = [];
  for (const step of await awaitAll(indexes.map((index) => prepareOne(pass, status, index)))) {
    if (step instanceof WaitError) return { ready, wait: step };
    ready.push(step);
  }
  return { ready };
}

async function claim(
  { client, caches, state, now }: Pass,
  { record, result, execTarget }: Candidate,
): Promise<VirtualObject | undefined> {
  if (record.status?.phase) return record.status.claim === state.claim ? record : undefined;
  const status = {
    phase: "Running",
    reason: "VExecBegin",
    message: `running in ${result.target}`,
    claim: state.claim,
    data: { info: `Callable '${result.target}/${"container" in execTarget ? execTarget.container : ""}'` },
    outcome: { startTime: new Date(now()).toISOString() },
  };
  const patch = { metadata: { resourceVersion: record.metadata.resourceVersion }, status };
  return caches.jobs.remember(
    await client.patch(virtualObjects, { ...record.metadata, subresource: "status" }, patch),
  );
}

/** Claims the jobs, and starts those whose claim succeeds. The Call's status must already record them. */
export async function launch(pass: Pass, candidates: Candidate[]): Promise<void> {
  const { call, compiled, state, executions, enqueue, signal } = pass;
  const key = keyOf(call);
  // Jobs outlive the pass, and must not keep its copy of the results in memory.
  const lean = { ...pass, call: { metadata: call.metadata } };
  const start = async (candidate: Candidate): Promise<void> => {
    const { index, result, execTarget, relocate } = candidate;
    const record = signal.aborted ? undefined : await claim(pass, candidate);
    if (!record || state.launched.has(index)) return;
    state.launched.add(index);
    const expectation = compiled.expectations[compiled.spec.services ? (result.entry ?? index) : 0] ?? {};
    const isStillThere = (): Promise<boolean> =>
      relocate().then(
        (found) => !("gone" in found),
        () => false,
      );
    const job = { record, execTarget, expectation, isStillThere };
    executions.start(
      call.metadata.uid,
      index,
      (stop) => runJob(lean, job, stop),
      () => enqueue(key),
    );
  };
  await awaitAll(candidates.map(start));
}
