import { earliest } from "../../../controller/reconciler.ts";
import { pods } from "../../../kube/resources.ts";
import { WaitError } from "../../errors.ts";
import { advance } from "../../jobs/advance.ts";
import { count } from "../../jobs/phase.ts";
import type { CallStatus } from "../api/status.ts";
import type { CallPass, CallResult } from "./context.ts";
import { parentOf } from "./context.ts";
import { launch } from "./launch.ts";
import { type Prepared, prepare } from "./prepare.ts";

/**
 * Decides which of a Call's jobs start. A job whose pod does not exist yet is still scheduled, and its wait holds up no
 * other job.
 */

/** No more jobs are scheduled while this many wait, since each pass reads the pod of each. */
const maxWaiting = 64;

/** Merges the waits of all waiting jobs into one error. */
function waitOf({ call, compiled }: CallPass, waiting: Prepared["waiting"]): WaitError | undefined {
  const [first, ...more] = waiting;
  if (!first) return undefined;
  const { namespace } = call.metadata;
  return new WaitError(first.wait.message + (more.length > 0 ? `; and for ${more.length} more` : ""), {
    dependencies:
      more.length > 0
        ? [{ kind: pods, namespace, labelSelector: compiled.selector }]
        : first.wait.until.dependencies,
    delayMs: earliest(...waiting.map(({ wait }) => wait.until.delayMs)),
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
