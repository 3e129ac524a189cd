import { WaitError } from "../../errors.ts";
import type { CallSpec } from "../api/spec.ts";
import type { JobStatus, VirtualObject } from "../api/virtual-object.ts";
import type { CallPass } from "./context.ts";
import type { ExecTarget } from "./targets/locate.ts";

/*
 * With `retryUnknown`, a try that fails puts its VirtualObject back to Pending, with the outcome of that try. The next
 * try is then claimed like the first, by whichever controller is there. Each claim stores the try's number before the
 * command starts, so no crash loses count, or allows more tries than `retries` does.
 */

/** How long a job waits for a pod in which to try again, unless the Call has a `startTimeout`. */
const defaultWait = { text: "10m", ms: 600_000 };

/** The number of the latest try that has been claimed. */
export function attemptOf(status: JobStatus | undefined): number {
  return status?.outcome?.attempts ?? 1;
}

/** Tells the latest claim of a job from every other claim of the Call. */
export function tryKey(index: number, { status }: VirtualObject): string {
  return `${index}/${attemptOf(status)}`;
}

/** The status to store at the end of a try. It is Pending if the job is to be tried again. */
export function pendingIfRetried(spec: CallSpec | undefined, ended: JobStatus): JobStatus {
  const { retryUnknown, retries = 0 } = spec ?? {};
  const { reason } = ended.outcome ?? {};
  const attempt = attemptOf(ended);
  // A later try may fail to start because it met the pod that is being lost.
  const isRepeatable = reason && reason !== "Cancelled" && (reason !== "NotRun" || attempt > 1);
  return retryUnknown && isRepeatable && attempt <= retries ? { ...ended, phase: "Pending" } : ended;
}

/** Whether a job that has yet to be launched has had a try before. */
export function isRetry({ status }: VirtualObject): boolean {
  return status?.phase === "Pending" || attemptOf(status) > 1;
}

/**
 * Finds where a job's next try runs, once its pause is over. The pause doubles from a second up to a minute. Both it
 * and the wait for a pod are counted from the end of the last try, so that a change of controller restarts neither.
 */
export async function whereToRetry<Found extends { execTarget: ExecTarget }>(
  { compiled, now }: CallPass,
  { metadata, status }: VirtualObject,
  find: () => Promise<Found | WaitError>,
): Promise<Found | { gone: string } | WaitError> {
  const endedAt = Date.parse(status?.outcome?.completionTime ?? status?.outcome?.startTime ?? "");
  const dueAt = endedAt + Math.min(60_000, 1000 * 2 ** (attemptOf(status) - 1));
  const story = `${metadata.name} is to be tried again (${status?.message})`;
  if (now() < dueAt) return new WaitError(story, { delayMs: dueAt - now() });
  const found = await find();
  if (!(found instanceof WaitError)) return "gone" in found.execTarget ? found.execTarget : found;
  const leftMs = dueAt + (compiled.startTimeoutMs ?? defaultWait.ms) - now();
  if (leftMs <= 0)
    return { gone: `${compiled.spec.startTimeout ?? defaultWait.text} passed while ${found.message}` };
  return new WaitError(`${story}; ${found.message}`, {
    ...found.until,
    delayMs: Math.min(leftMs, found.until.delayMs ?? Infinity),
  });
}

/** The final status of a job that has tries left, and no pod to run them in. Its outcome is that of its last try. */
export function abandoned(status: JobStatus | undefined, cause: string): JobStatus {
  return { ...status, phase: "Failed", message: `${status?.message}; it was not tried again: ${cause}` };
}
