import { setConditions } from "../../../controller/conditions.ts";
import { advanceRuns } from "../../../repeat/advance.ts";
import { lastRunConditions } from "../../../repeat/history.ts";
import { toWaitError } from "../../errors.ts";
import { statusOf } from "../../jobs/status.ts";
import { whyNotAdmitted } from "./admission.ts";
import { runOf } from "./children.ts";
import type { CallPass, CallResult } from "./context.ts";

/**
 * How often the admission policy is read again while a Call waits for it. The operator has no right to watch the
 * policy.
 */
const admissionPollMs = 10_000;

/** Takes one step of a repeating Call. */
export async function advanceRepeating(pass: CallPass): Promise<CallResult> {
  const { caches, call, compiled, pauseReason, state, now } = pass;
  const whyPaused = async (isDue: boolean): Promise<string | undefined> => {
    if (pauseReason || (state.isAdmitted && !isDue)) return pauseReason;
    const problem = await whyNotAdmitted(pass);
    state.isAdmitted = !problem;
    return problem;
  };
  const advanced = await advanceRuns({
    ...pass,
    cache: caches.calls,
    object: call,
    recurrence: compiled.recurrence,
    isSuspended: compiled.spec.suspend,
    whyPaused,
    runOf: (metadata) => runOf(call, compiled.spec, metadata),
    givesWay: ({ status }) => status?.reason === "WaitingForTarget",
  }).catch((error: unknown) => Promise.reject(toWaitError(error)));
  const conditions = setConditions(call.status?.conditions, lastRunConditions(advanced.status), now());
  const summary = { phase: "Running", reason: "Repeating", message: advanced.note ?? "" } as const;
  return {
    status: statusOf({ ...advanced.status, conditions }, summary, now()),
    requeueAt: pauseReason || state.isAdmitted ? advanced.requeueAt : now() + admissionPollMs,
    afterWrite: advanced.afterWrite,
  };
}
