import { awaitAll } from "../../../controller/await-all.ts";
import { ownChild } from "../../../controller/children.ts";
import { writeStatus } from "../../../controller/status.ts";
import { keyOf } from "../../../kube/objects.ts";
import { WaitError } from "../../errors.ts";
import type { Callable } from "../../lifecycle.ts";
import { jobName } from "../../names.ts";
import type { CallStatus, TargetResult } from "../api/status.ts";
import type { VirtualObject } from "../api/virtual-object.ts";
import type { CallPass } from "./context.ts";
import { runJob } from "./execution/job.ts";
import { type Job, whyLost } from "./execution/try.ts";
import { attemptOf, tryKey } from "./retry.ts";
import { locate } from "./targets/locate.ts";

/*
 * A command runs at most once because of the order of three writes. First, its VirtualObject is created.
 * Second, the Call's status records the job, after which the VirtualObject is never created again. Third, a
 * controller claims the job: it sets the VirtualObject's phase to Running, on the condition that no one else
 * has changed it. Only the controller whose claim succeeds runs the command. With `retryUnknown`, each
 * further try needs a claim of its own.
 */

export interface Candidate extends Omit<Job, "expectation"> {
  result: TargetResult;
}

/** Makes the function that reads a job's pod. That function does not keep the pass's copy of the results in memory. */
export function locatorOf(
  pass: CallPass,
  result: TargetResult,
  queued: Callable | undefined,
): Job["relocate"] {
  const lean = withoutResults(pass);
  return (hasStarted) => locate(lean, result, queued, hasStarted);
}

/** A copy of the pass without the Call's status. Jobs outlive the pass, and must not keep its results in memory. */
function withoutResults(pass: CallPass): CallPass {
  return { ...pass, call: { metadata: pass.call.metadata } };
}

async function claim(
  { client, caches, state, now }: CallPass,
  { record, result, execTarget }: Candidate,
): Promise<VirtualObject | undefined> {
  const isAgain = record.status?.phase === "Pending";
  if (record.status?.phase && !isAgain) return record.status.claim === state.claim ? record : undefined;
  const status = {
    phase: "Running",
    reason: "VExecBegin",
    message: `running in ${result.target}`,
    claim: state.claim,
    data: { info: `Callable '${result.target}/${"container" in execTarget ? execTarget.container : ""}'` },
    pod: isAgain ? { name: result.target, uid: result.uid } : undefined,
    outcome: {
      startTime: new Date(now()).toISOString(),
      attempts: isAgain ? attemptOf(record.status) + 1 : undefined,
    },
  };
  await writeStatus(client, caches.jobs, record, status);
  return { ...record, status };
}

function startJob(pass: CallPass, { result, ...job }: Candidate): void {
  const { call, compiled, executions, enqueue } = pass;
  const [key, lean] = [keyOf(call), withoutResults(pass)];
  const expectation = compiled.expectations[compiled.spec.services ? (result.entry ?? job.index) : 0] ?? {};
  executions.start(
    call.metadata.uid,
    job.index,
    (stop) => runJob(lean, { ...job, expectation }, stop),
    () => enqueue(key),
  );
}

/** Claims the jobs, and starts those whose claim succeeds. The Call's status must already record them. */
export async function launch(pass: CallPass, candidates: Candidate[]): Promise<void> {
  const { state, signal } = pass;
  const start = async (candidate: Candidate): Promise<void> => {
    const record = signal.aborted ? undefined : await claim(pass, candidate);
    if (!record || state.launched.has(tryKey(candidate.index, record))) return;
    state.launched.add(tryKey(candidate.index, record));
    startJob(pass, { ...candidate, record });
  };
  await awaitAll(candidates.map(start));
}

/** Takes over the durable jobs that an earlier controller has left running. */
export async function inheritJobs(pass: CallPass, status: CallStatus): Promise<void> {
  const { call, caches, executions, signal } = pass;
  const inherit = async (result: TargetResult, index: number): Promise<void> => {
    if (result.phase !== "Running" || executions.has(call.metadata.uid, index)) return;
    const record = ownChild(caches.jobs, call, jobName(call.metadata.name, index));
    if (record?.status?.phase !== "Running") return;
    const relocate = locatorOf(pass, result, status.queuedJobs?.[index]);
    const found = await relocate(true);
    const execTarget = found instanceof WaitError ? { gone: whyLost(found)! } : found;
    if (!signal.aborted) startJob(pass, { index, result, record, execTarget, relocate, isInherited: true });
  };
  await awaitAll((status.results ?? []).map(inherit));
}
