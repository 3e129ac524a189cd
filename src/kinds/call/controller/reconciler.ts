import { awaitAll } from "../../../controller/await-all.ts";
import { removeFinalizer } from "../../../controller/children.ts";
import type { Dependency } from "../../../controller/dependency-watch.ts";
import { isFinal } from "../../../frisbee/lifecycle.ts";
import { annotations, finalizers } from "../../../frisbee/names.ts";
import { ApiError } from "../../../kube/errors.ts";
import { keyOf } from "../../../kube/objects.ts";
import { describeProblem, problemsOf } from "../../../schema/rules.ts";
import type { StoredCall } from "../api/call.ts";
import { type CompiledCall, compileCall } from "../api/compile.ts";
import { callSpec } from "../api/spec.ts";
import type { CallStatus } from "../api/status.ts";
import { advance } from "./advance.ts";
import { isSpent } from "./children.ts";
import { collect } from "./collect.ts";
import type { Context } from "./context.ts";
import { TerminalError, WaitError } from "./errors.ts";
import { initialize } from "./initialize.ts";
import { type Observed, publish } from "./publish.ts";
import { isUnrecordedRun, recur } from "./runs.ts";
import { suspendedNote } from "./status/events.ts";
import { breach, failed, type PhaseAndReason } from "./status/phase.ts";
import { statusOf } from "./status/status.ts";

const deletionsAtOnce = 32;

/** Each pass writes every result. While other jobs run, those that end close together share one. */
const restMsPerJob = 1;

function programOf({ state }: Context, { metadata: { generation }, spec }: StoredCall): CompiledCall {
  if (state.compiled && state.compiled.generation === generation) return state.compiled.compiled;
  const parsed = callSpec.safeParse(spec);
  const { compiled, problems } = parsed.success
    ? compileCall(parsed.data)
    : { problems: problemsOf(parsed.error, ["spec"]) };
  if (!compiled || problems.length > 0)
    throw new TerminalError(problems.slice(0, 5).map(describeProblem).join("; "));
  state.compiled = { generation, compiled };
  return compiled;
}

/** Stops the commands that still run, and fails the Call once they have. */
function end(
  { executions, state, now }: Context,
  call: StoredCall,
  progress: CallStatus,
  failure: PhaseAndReason,
): Observed {
  const running = executions.stop(call.metadata.uid, { reason: "Cancelled", message: "cancelled" });
  if (running > 0 || progress.results?.some(({ phase }) => phase === "Running")) {
    state.ending = failure;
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

async function step(context: Context, call: StoredCall, progress: CallStatus): Promise<Observed> {
  const pass = { ...context, call, compiled: programOf(context, call) };
  const { spec, recurrence } = pass.compiled;
  if (recurrence) return recur(pass, recurrence);
  const isReplaced = call.metadata.annotations?.[annotations.replaced];
  const failure =
    context.state.ending ??
    (isReplaced
      ? failed("the next run was due", "Replaced")
      : breach(call.metadata.name, spec, progress.results ?? []));
  if (failure) return end(context, call, progress, failure);
  if (progress.results) return advance(pass, progress);
  if (spec.suspend) throw new WaitError(suspendedNote, {});
  return advance(pass, { ...progress, ...(await initialize(pass)) });
}

async function find(context: Context, call: StoredCall): Promise<Observed> {
  const stored = call.status ?? {};
  const progress = { ...stored, results: stored.results && (await collect(context, call, stored.results)) };
  try {
    return await step(context, call, progress);
  } catch (error) {
    if (error instanceof TerminalError) return end(context, call, progress, failed(error.message));
    if (error instanceof WaitError)
      return { status: waiting(call, progress, error.message, context.now()), ...error.until };
    if (!(error instanceof ApiError) || error.status === 409) throw error;
    const message = `the API server refuses a request, which is tried again: ${error.message.slice(0, 1000)}`;
    return { status: waiting(call, progress, message, context.now()), followUp: () => Promise.reject(error) };
  }
}

async function cleanUp({ client, caches }: Context, call: StoredCall): Promise<void> {
  const spent = caches.jobs.ownedBy(keyOf(call)).filter((record) => isSpent(call, record));
  for (let start = 0; start < spent.length; start += deletionsAtOnce)
    await awaitAll(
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
): Promise<{ dependencies?: Dependency[]; delayMs?: number }> {
  const { client, caches } = context;
  if (call.metadata.deletionTimestamp) await removeFinalizer(client, caches.calls, call, finalizers.call);
  else if (isSettled(call)) {
    if (!call.spec?.suspend) await cleanUp(context, call);
  } else if (!isUnrecordedRun(caches, call)) {
    const { state, executions, now } = context;
    const restMs = (state.passedAt ?? 0) + (call.status?.results?.length ?? 0) * restMsPerJob - now();
    if (restMs > 0 && executions.hasAny(state.uid)) return { delayMs: restMs };
    state.passedAt = now();
    const observed = await find(context, call);
    return { dependencies: observed.dependencies, delayMs: await publish(context, call, observed) };
  }
  return {};
}
