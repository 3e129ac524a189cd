import { createChild } from "../../../controller/children.ts";
import { setConditions } from "../../../controller/conditions.ts";
import { controllerKey, isOwnedBy } from "../../../controller/ownership.ts";
import { earliest } from "../../../controller/reconciler.ts";
import { toWaitError } from "../../../frisbee/errors.ts";
import { statusOf } from "../../../frisbee/jobs/status.ts";
import { isFinal } from "../../../frisbee/lifecycle.ts";
import { decideRun, type Recurrence, type RunDecision } from "../../../frisbee/schedule/recurrence.ts";
import { ignoring } from "../../../kube/errors.ts";
import { keyOf, timestamp } from "../../../kube/objects.ts";
import { calls, type StoredCall } from "../api/call.ts";
import { annotations } from "../api/names.ts";
import type { CallStatus, Run } from "../api/status.ts";
import { checkAdmitted } from "./admission.ts";
import { runOf } from "./children.ts";
import type { Caches, CallResult, Pass } from "./context.ts";

function tickOf({ metadata }: StoredCall): string {
  return metadata.annotations?.[annotations.tick] ?? "";
}

/**
 * Whether a run's scheduled time is not yet in its parent's status. Such a run must not start, because if it
 * were then deleted, the parent would create and run it again.
 */
export function isUnrecordedRun({ calls }: Caches, run: StoredCall): boolean {
  const parent = tickOf(run) ? calls.get(controllerKey(run)) : undefined;
  return !!parent && isOwnedBy(run, parent) && (parent.status?.lastScheduleTime ?? "") < tickOf(run);
}

function summaryOf(run: StoredCall): Run {
  const { phase, message } = run.status ?? {};
  return { name: run.metadata.name, scheduledTime: tickOf(run), phase, message: message?.slice(0, 300) };
}

function describe({ action, tick, next }: RunDecision, active: StoredCall[]): string {
  const names = active.map(({ metadata }) => metadata.name).join(", ");
  if (action === "wait") return `the run for ${timestamp(tick)} waits for ${names} to end`;
  if (action === "replace") return `stopping ${names}, for the run for ${timestamp(tick)}`;
  return `${active.length > 0 ? `${active.length} running; ` : ""}the next run is at ${timestamp(next)}`;
}

function withLastRun(progress: CallStatus, last: StoredCall | undefined, now: number): CallStatus {
  if (!last) return progress;
  const { phase, reason = "", message = "" } = last.status ?? {};
  const status = phase === "Success" ? "True" : "False";
  const condition = {
    type: "LastRunSucceeded",
    status,
    reason,
    message: `${last.metadata.name}: ${message}`,
  } as const;
  return { ...progress, conditions: setConditions(progress.conditions, [condition], now) };
}

async function startRun(pass: Pass, tick: number): Promise<StoredCall> {
  const { client, caches, call, compiled } = pass;
  await checkAdmitted(pass);
  try {
    const object = runOf(call, compiled.spec, tick);
    return caches.calls.remember(await createChild(client, call, { kind: calls, object }));
  } catch (error) {
    throw toWaitError(error);
  }
}

/** Annotates a run as replaced. The run's own pass then stops it. */
async function markReplaced({ client, caches }: Pass, { metadata }: StoredCall): Promise<void> {
  if (metadata.annotations?.[annotations.replaced]) return;
  const patch = {
    metadata: { resourceVersion: metadata.resourceVersion, annotations: { [annotations.replaced]: "true" } },
  };
  const marked = await client.patch(calls, metadata, patch).catch(ignoring(404));
  if (marked) caches.calls.remember(marked);
}

/**
 * Takes one step of a repeating Call. It starts the run that is due, and deletes the runs beyond the history
 * limit.
 */
export async function advanceRepeating(pass: Pass, recurrence: Recurrence): Promise<CallResult> {
  const { client, caches, call, pauseReason, state, enqueue, now } = pass;
  if (!state.isAdmitted) await checkAdmitted(pass);
  state.isAdmitted = true;
  const runs = caches.calls
    .ownedBy(keyOf(call))
    .filter((run) => isOwnedBy(run, call) && tickOf(run) && !run.metadata.deletionTimestamp)
    .sort((a, b) => tickOf(a).localeCompare(tickOf(b)));
  const active = runs.filter(({ status }) => !isFinal(status?.phase));
  const ended = runs.filter(({ status }) => isFinal(status?.phase));
  const lastTick = (): string | undefined =>
    [call.status?.lastScheduleTime, ...runs.map(tickOf)].filter(Boolean).sort().at(-1);
  const createdAt = Date.parse(call.metadata.creationTimestamp ?? "");
  const past = { ...call.status, lastScheduleTime: lastTick(), createdAt, activeRuns: active.length };
  const decision = decideRun(recurrence, past, now());

  const action = pauseReason ? "none" : decision.action;
  if (action === "start") {
    const run = await startRun(pass, decision.tick);
    for (const list of [runs, active]) list.push(run);
  }
  const overHistoryLimit = pauseReason ? [] : ended.slice(0, -recurrence.historyLimit);
  const progress: CallStatus = {
    ...withLastRun(call.status ?? {}, ended.at(-1), now()),
    runs: runs.filter((run) => !overHistoryLimit.includes(run)).map(summaryOf),
    lastScheduleTime: lastTick(),
    lastMissedTime: action === "miss" ? timestamp(decision.tick) : call.status?.lastMissedTime,
    nextScheduleTime: pauseReason ? undefined : timestamp(decision.next),
  };
  const isDelayed = action === "wait" || action === "replace";
  const missedAt = decision.tick + (recurrence.startingDeadlineSeconds ?? Infinity) * 1000 + 1;
  const last = ended.at(-1)?.status?.phase;
  const notes = [
    last && `the last run ${last === "Success" ? "succeeded" : "failed"}`,
    pauseReason ?? describe(decision, active),
  ];
  return {
    status: statusOf(
      progress,
      { phase: "Running", reason: "Repeating", message: notes.filter(Boolean).join("; ") },
      now(),
    ),
    requeueAt: pauseReason ? undefined : earliest(decision.next, isDelayed ? missedAt : undefined),
    afterWrite: async () => {
      for (const run of active) if (!run.status) enqueue(keyOf(run));
      if (action === "replace") for (const run of active) await markReplaced(pass, run);
      // A run that still waits for its targets is replaced too. It has run nothing, and the spec may have
      // been corrected since it was created.
      if (action === "wait")
        for (const run of active)
          if (run.status?.reason === "WaitingForTarget") await markReplaced(pass, run);
      for (const run of overHistoryLimit) await client.delete(calls, run);
    },
  };
}
