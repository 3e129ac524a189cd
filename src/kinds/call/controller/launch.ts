import { awaitAll } from "../../../controller/await-all.ts";
import { createChild, ownChild } from "../../../controller/children.ts";
import { toWaitError, WaitError } from "../../../frisbee/errors.ts";
import { advance } from "../../../frisbee/jobs/advance.ts";
import { keyOf } from "../../../kube/objects.ts";
import type { CallStatus, Result } from "../api/status.ts";
import { type VirtualObject, virtualObjects } from "../api/virtual-object.ts";
import { virtualObjectOf } from "./children.ts";
import type { CallResult, Pass } from "./context.ts";
import { parentOf } from "./context.ts";
import { runJob } from "./execution/job.ts";
import { type ExecTarget, locate } from "./targets/locate.ts";

/*
 * A command runs at most once because of the order of three writes. First, its VirtualObject is created.
 * Second, the Call's status records the job, after which the VirtualObject is never created again. Third, a
 * controller claims the job: it sets the VirtualObject's phase to Running, on the condition that no one else
 * has changed it. Only the controller whose claim succeeds runs the command.
 */

interface Candidate {
  index: number;
  result: Result;
  record: VirtualObject;
  execTarget: ExecTarget;
  relocate: () => Promise<ExecTarget | WaitError>;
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
async function prepare(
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
async function launch(pass: Pass, candidates: Candidate[]): Promise<void> {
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

/** Starts the jobs that are due, and those that were scheduled but never claimed. It ends a Call that is done. */
export function advanceCall(pass: Pass, before: CallStatus): Promise<CallResult> {
  return advance(parentOf(pass), before, async (progress, due) => {
    const unclaimed = (progress.results ?? []).flatMap(({ phase }, index) =>
      phase === "Pending" && !pass.pauseReason ? [index] : [],
    );
    const { ready, wait } = await prepare(pass, progress, [...unclaimed, ...due]);
    const last = Math.max(-1, ...ready.map(({ index }) => index));
    return { progress, last, wait, afterWrite: () => launch(pass, ready) };
  });
}
