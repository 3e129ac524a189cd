import type { StoredCall } from "../api/frisbee/call.ts";
import { callSpec } from "../api/frisbee/call-spec.ts";
import type { CallStatus } from "../api/frisbee/call-status.ts";
import { isFinal } from "../api/frisbee/lifecycle.ts";
import { annotations, finalizers } from "../api/frisbee/names.ts";
import { describeProblem, problemsOf } from "../api/rules.ts";
import { ApiError } from "../kube/errors.ts";
import { keyOf } from "../kube/objects.ts";
import { removeFinalizer } from "../runtime/children.ts";
import type { Interest } from "../runtime/lookout.ts";
import { together } from "../runtime/together.ts";
import { advance } from "./advance.ts";
import { isSpent } from "./children.ts";
import { collect } from "./collect.ts";
import type { Context } from "./context.ts";
import { Refusal, Wait } from "./halts.ts";
import { initialize } from "./initialize.ts";
import { compileCall, type Program } from "./program.ts";
import { type Finding, publish } from "./publish.ts";
import { isUnrecordedRun, recur } from "./runs.ts";
import { suspendedNote } from "./status/notices.ts";
import { breach, failed, type Standing } from "./status/standing.ts";
import { statusOf } from "./status/status.ts";

const deletionsAtOnce = 32;

/** Each pass writes every result. While other jobs run, those that end close together share one. */
const restMsPerJob = 1;

function programOf({ memo }: Context, { metadata: { generation }, spec }: StoredCall): Program {
  if (memo.compiled && memo.compiled.generation === generation) return memo.compiled.program;
  const parsed = callSpec.safeParse(spec);
  const { program, problems } = parsed.success
    ? compileCall(parsed.data)
    : { problems: problemsOf(parsed.error, ["spec"]) };
  if (!program || problems.length > 0)
    throw new Refusal(problems.slice(0, 5).map(describeProblem).join("; "));
  memo.compiled = { generation, program };
  return program;
}

/** Stops the commands that still run, and fails the Call once they have. */
function end(
  { executions, memo, now }: Context,
  call: StoredCall,
  progress: CallStatus,
  failure: Standing,
): Finding {
  const running = executions.stop(call.metadata.uid, { reason: "Cancelled", message: "cancelled" });
  if (running > 0 || progress.results?.some(({ phase }) => phase === "Running")) {
    memo.ending = failure;
    const message = `stopping the other jobs; ${failure.message}`;
    return { status: statusOf(call, progress, { phase: "Running", reason: "Stopping", message }, now()) };
  }
  const results = progress.results?.map(({ phase, ...result }) => ({
    ...result,
    uid: undefined,
    phase: phase === "Pending" ? undefined : phase,
  }));
  return { status: statusOf(call, { ...progress, results }, failure, now()) };
}

function waiting(call: StoredCall, progress: CallStatus, message: string, now: number): CallStatus {
  const reason = call.spec?.repeat
    ? "Repeating"
    : progress.results || call.spec?.suspend
      ? "Pending"
      : "WaitingForTarget";
  return statusOf(
    call,
    progress,
    { phase: reason === "Repeating" ? "Running" : "Pending", reason, message },
    now,
  );
}

async function step(context: Context, call: StoredCall, progress: CallStatus): Promise<Finding> {
  const pass = { ...context, call, program: programOf(context, call) };
  const { spec, recurrence } = pass.program;
  if (recurrence) return recur(pass, recurrence);
  const isReplaced = call.metadata.annotations?.[annotations.replaced];
  const failure =
    context.memo.ending ??
    (isReplaced
      ? failed("the next run was due", "Replaced")
      : breach(call.metadata.name, spec, progress.results ?? []));
  if (failure) return end(context, call, progress, failure);
  if (progress.results) return advance(pass, progress);
  if (spec.suspend) throw new Wait(suspendedNote, {});
  return advance(pass, { ...progress, ...(await initialize(pass)) });
}

async function find(context: Context, call: StoredCall): Promise<Finding> {
  const stored = call.status ?? {};
  const progress = { ...stored, results: stored.results && (await collect(context, call, stored.results)) };
  try {
    return await step(context, call, progress);
  } catch (error) {
    if (error instanceof Refusal) return end(context, call, progress, failed(error.message));
    if (error instanceof Wait)
      return { status: waiting(call, progress, error.message, context.now()), ...error.until };
    if (!(error instanceof ApiError) || error.status === 409) throw error;
    const message = `the API server refuses a request, which is tried again: ${error.message.slice(0, 1000)}`;
    return { status: waiting(call, progress, message, context.now()), followUp: () => Promise.reject(error) };
  }
}

async function cleanUp({ client, caches }: Context, call: StoredCall): Promise<void> {
  const spent = caches.jobs.ownedBy(keyOf(call)).filter((record) => isSpent(call, record));
  for (let start = 0; start < spent.length; start += deletionsAtOnce)
    await together(
      spent.slice(start, start + deletionsAtOnce).map((job) => client.delete(caches.jobs.kind, job)),
    );
}

/** A recurring Call that has failed is tried again when it is edited. */
export function isSettled({ metadata, spec, status }: StoredCall): boolean {
  return isFinal(status?.phase) && (!spec?.repeat || status?.observedGeneration === metadata.generation);
}

/** One pass over one Call. Resolves with what it waits for. */
export async function reconcile(
  context: Context,
  call: StoredCall,
): Promise<{ interests?: Interest[]; delayMs?: number }> {
  const { client, caches } = context;
  if (call.metadata.deletionTimestamp) await removeFinalizer(client, caches.calls, call, finalizers.call);
  else if (isSettled(call)) {
    if (!call.spec?.suspend) await cleanUp(context, call);
  } else if (!isUnrecordedRun(caches, call)) {
    const { memo, executions, now } = context;
    const restMs = (memo.passedAt ?? 0) + (call.status?.results?.length ?? 0) * restMsPerJob - now();
    if (restMs > 0 && executions.hasAny(memo.uid)) return { delayMs: restMs };
    memo.passedAt = now();
    const finding = await find(context, call);
    return { interests: finding.interests, delayMs: await publish(context, call, finding) };
  }
  return {};
}
