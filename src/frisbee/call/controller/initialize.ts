import { TerminalError, WaitError } from "../../errors.ts";
import { noJobs } from "../../expressions/state.ts";
import { queueIfSmall } from "../../jobs/progress.ts";
import { expectedTimeline } from "../../schedule/timeline.ts";
import { readTrigger } from "../../triggers/read.ts";
import { maximumJobs } from "../api/names.ts";
import type { CallStatus } from "../api/status.ts";
import { checkAdmitted } from "./admission.ts";
import type { CallPass } from "./context.ts";
import { parentOf } from "./context.ts";
import { rankTargets } from "./targets/pods.ts";
import { type Chosen, selectedTargets } from "./targets/selected.ts";
import { serviceTargets } from "./targets/services.ts";

async function findTargets(pass: CallPass): Promise<Chosen> {
  const { client, call, compiled } = pass;
  if (compiled.spec.selector) return selectedTargets(pass);
  const find = compiled.spec.services ? serviceTargets : rankTargets;
  return { targets: await find(client, call.metadata.namespace ?? "", compiled) };
}

/** Rethrows the error of a wait for the targets, or fails the Call if that wait has outlasted `startTimeout`. */
function limitWait({ compiled, state, now }: CallPass, error: unknown): never {
  if (!(error instanceof WaitError) || !compiled.startTimeoutMs) throw error;
  const leftMs = (state.waitingSince ??= now()) + compiled.startTimeoutMs - now();
  if (leftMs <= 0)
    throw new TerminalError(
      `the startTimeout of ${compiled.spec.startTimeout} passed while ${error.message}`,
    );
  throw new WaitError(error.message, {
    ...error.until,
    delayMs: Math.min(leftMs, error.until.delayMs ?? Infinity),
  });
}

/**
 * Fixes the Call's list of jobs, and throws a `WaitError` until its targets are there. No command runs
 * before this status is stored.
 */
export async function initialize(pass: CallPass): Promise<CallStatus> {
  const { call, compiled, state } = pass;
  const { spec, event, until } = compiled;
  if (call.status?.queuedJobs)
    throw new TerminalError(
      "Frisbee's controller began this Call, so its outcome is unknown; it is not run again",
    );
  if (!state.isAdmitted) await checkAdmitted(pass);
  state.isAdmitted = true;
  // Only Prometheus can tell whether a query is valid.
  const readings = [event, until].flatMap((trigger) =>
    trigger ? [readTrigger(parentOf(pass), trigger, noJobs)] : [],
  );
  const { targets, skipped = [] } = await findTargets(pass).catch((error: unknown) => limitWait(pass, error));
  const unanswered = readings.find(({ holds }) => holds === undefined);
  if (unanswered) throw new WaitError(unanswered.note, unanswered);
  if (targets.length > maximumJobs)
    throw new TerminalError(`${targets.length} jobs are over a Call's limit of ${maximumJobs}`);
  const queue = targets.flatMap(({ callable }) => callable ?? []);
  return {
    results: targets.map(({ metadata, entry }, index) => ({
      target: metadata.name,
      uid: metadata.uid,
      entry: entry === index ? undefined : entry,
    })),
    skipped: skipped.length > 0 ? skipped.slice(0, 100) : undefined,
    queuedJobs: queueIfSmall(queue),
    scheduledJobs: -1,
    expectedTimeline: expectedTimeline(call, spec.schedule?.timeline, targets.length),
  };
}
