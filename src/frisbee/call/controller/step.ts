import { BlockedError, describeRefusal, isRefusal } from "../../../controller/blocked.ts";
import type { ParsedSpec } from "../../../controller/spec.ts";
import { specToStart } from "../../../controller/spec.ts";
import { isReplaced } from "../../../repeat/api.ts";
import { describeProblems } from "../../../schema/parse-spec.ts";
import { FieldError, TerminalError, timeAfter, WaitError } from "../../errors.ts";
import type { PhaseAndReason } from "../../jobs/phase.ts";
import { failed, failureFromJobs } from "../../jobs/phase.ts";
import { statusOf } from "../../jobs/status.ts";
import type { CompiledCall } from "../api/compile.ts";
import { compileCall } from "../api/compile.ts";
import type { CallSpec } from "../api/spec.ts";
import type { CallStatus } from "../api/status.ts";
import { advanceCall } from "./advance.ts";
import { collect } from "./collect.ts";
import type { CallPass, CallResult, Context } from "./context.ts";
import { initialize } from "./initialize.ts";
import { inheritJobs } from "./launch.ts";
import { advanceRepeating } from "./runs.ts";

const suspendedNote = "spec.suspend is set";

/** Compiles the spec, once for each generation. It throws a `BlockedError` if the Call can neither start nor go on. */
function compile({ state, call }: Context, spec: ParsedSpec<CallSpec>): CompiledCall {
  const hasBegun = !!(call.status?.results ?? call.status?.runs);
  const from = spec.state === "newer" && hasBegun ? spec.value : specToStart(spec);
  if (state.compiled?.from === from) return state.compiled.value;
  const { compiled, problems } = compileCall(from);
  if (problems.length > 0) {
    // A spec for a newer operator may be valid there, so this call throws `OperatorOutdated` for it instead
    // of failing the Call.
    specToStart(spec);
    throw new BlockedError("InvalidSpec", describeProblems(problems));
  }
  state.compiled = { from, value: compiled };
  return compiled;
}

/** The stored status, with the results of the jobs brought up to date. */
async function currentProgress(context: Context): Promise<CallStatus> {
  const stored = context.call.status ?? {};
  return { ...stored, results: stored.results && (await collect(context, stored.results)) };
}

/** Stops the commands that still run, and fails the Call once they have stopped. */
function fail(
  { executions, state, call, now }: Context,
  progress: CallStatus,
  failure: PhaseAndReason,
): CallResult {
  const running = executions.stop(call.metadata.uid, { reason: "Cancelled", message: "cancelled" });
  if (running > 0 || progress.results?.some(({ phase }) => phase === "Running")) {
    state.pendingFailure = failure;
    const message = `stopping the other jobs; ${failure.message}`;
    return { status: statusOf(progress, { phase: "Running", reason: "Stopping", message }, now()) };
  }
  const results = progress.results?.map(({ phase, ...result }) => ({
    ...result,
    uid: undefined,
    // A job that waits to be tried again has a reason, and ends as its last try did.
    phase: phase === "Pending" ? result.reason && "Failed" : phase,
  }));
  return { status: statusOf({ ...progress, results, nextScheduleTime: undefined }, failure, now()) };
}

function waitingStatus({ call: { spec }, now }: Context, progress: CallStatus, message: string): CallStatus {
  if (spec?.repeat) return statusOf(progress, { phase: "Running", reason: "Repeating", message }, now());
  const reason = progress.results || spec?.suspend ? "Pending" : "WaitingForTarget";
  return statusOf(progress, { phase: "Pending", reason, message }, now());
}

async function chooseStep(pass: CallPass, progress: CallStatus): Promise<CallResult> {
  const { call, compiled, state, pauseReason } = pass;
  if (compiled.recurrence) return advanceRepeating(pass);
  const failure =
    state.pendingFailure ??
    (isReplaced(call)
      ? failed(
          `the next run was due${progress.reason === "WaitingForTarget" ? `; ${progress.message}` : ""}`,
          "Replaced",
        )
      : failureFromJobs(call.metadata.name, compiled.spec, progress.results ?? []));
  if (failure) return fail(pass, progress, failure);
  if (progress.results) return advanceCall(pass, progress);
  if (pauseReason) throw new WaitError(pauseReason, {});
  return advanceCall(pass, { ...progress, ...(await initialize(pass)) });
}

/** Takes a Call one step further: it collects results, starts what is due, or ends the Call. */
export async function step(context: Context, spec: ParsedSpec<CallSpec>): Promise<CallResult> {
  const compiled = compile(context, spec);
  const pauseReason =
    spec.state === "newer" ? spec.message : compiled.spec.suspend ? suspendedNote : undefined;
  const progress = await currentProgress(context);
  try {
    const pass = { ...context, compiled, pauseReason };
    if (compiled.spec.durable) await inheritJobs(pass, progress);
    return await chooseStep(pass, progress);
  } catch (error) {
    if (error instanceof TerminalError)
      return fail(context, progress, {
        ...failed(error.message),
        isSpecInvalid: error instanceof FieldError,
      });
    if (error instanceof WaitError)
      return {
        status: waitingStatus(context, progress, error.message),
        dependencies: error.until.dependencies,
        requeueAt: timeAfter(error.until, context.now()),
      };
    if (!isRefusal(error)) throw error;
    return { status: waitingStatus(context, progress, describeRefusal(error)), error };
  }
}

/** The step for a Call whose spec is invalid, or is meant for a newer operator. */
export async function blockedStep(context: Context, { isFinal, message }: BlockedError): Promise<CallResult> {
  const progress = await currentProgress(context);
  if (isFinal) return fail(context, progress, { ...failed(message), isSpecInvalid: true });
  return {
    status: statusOf(progress, { phase: "Pending", reason: "OperatorOutdated", message }, context.now()),
  };
}
