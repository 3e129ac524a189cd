import { BlockedError } from "../../controller/blocked.ts";
import { setConditions } from "../../controller/conditions.ts";
import { dependencyOn } from "../../controller/dependency-watch.ts";
import { ownerReferences } from "../../controller/ownership.ts";
import type { Result } from "../../controller/reconciler.ts";
import { specToStart } from "../../controller/spec.ts";
import { configMaps } from "../../kube/resources.ts";
import { type Advanced, advanceRuns } from "../../repeat/advance.ts";
import type { RunsStatus } from "../../repeat/api.ts";
import { lastRunConditions } from "../../repeat/history.ts";
import { describeProblems } from "../../schema/parse-spec.ts";
import {
  type BatchStatus,
  batches,
  type Phase,
  type Reason,
  reasonOf,
  revisionOf,
  type StoredBatch,
} from "../api/batch.ts";
import { compileBatch } from "../api/compile.ts";
import type { BatchSpec } from "../api/spec.ts";
import type { Context } from "./context.ts";
import type { PhaseAndReason } from "./phase.ts";
import { conditionsOf } from "./status.ts";

/** A Batch with `repeat` or `rerunOnChange` has no Job. It creates a Batch without those fields for each run. */

/** The spec to start work from. It throws a `BlockedError` if nothing can start. */
export function checkedSpec({ spec }: Context): BatchSpec {
  const value = specToStart(spec);
  const { problems } = compileBatch(value);
  if (problems.length > 0) throw new BlockedError("InvalidSpec", describeProblems(problems));
  return value;
}

/** A parent has no `completionTime` in any phase, so that it is still reconciled when it is edited or triggered. */
export function parentStatus(
  { status }: StoredBatch,
  runs: RunsStatus,
  summary: PhaseAndReason,
  now: number,
): BatchStatus {
  const { phase, message } = summary;
  return {
    ...runs,
    phase,
    message,
    reason: phase === "Failed" ? message : undefined,
    conditions: setConditions(
      status?.conditions,
      [...conditionsOf(summary), ...lastRunConditions(runs)],
      now,
    ),
  };
}

/** Without `repeat`, a parent has the outcome of its latest run, so that it reads as any other Batch does. */
function summaryOf({ repeat }: BatchSpec, advanced: Advanced): PhaseAndReason {
  const { status, isBusy, note } = advanced;
  if (repeat) return { phase: "Running", reason: "Repeating", message: note ?? "" };
  const run = isBusy ? status.runs?.at(-1) : status.lastRun;
  const message = note ?? `${run?.name}: ${run?.message ?? "starting"}`;
  const isWaiting = !!run?.reason && (run.phase === "Initializing" || run.phase === "Initialized");
  if (!run || (isBusy && !isWaiting)) return { phase: "Running", reason: "Running", message };
  return { phase: run.phase as Phase, reason: run.reason as Reason, message };
}

export async function advanceParent(context: Context, batch: StoredBatch): Promise<Result<StoredBatch>> {
  const { client, caches, now } = context;
  const { namespace, labels } = batch.metadata;
  const spec = checkedSpec(context);
  const watched = spec.rerunOnChange ? spec.configMap : undefined;
  const dependencies = watched ? [dependencyOn(configMaps, namespace, watched)] : [];
  const script = watched ? await client.get(configMaps, { namespace, name: watched }) : undefined;
  if (watched && !script) {
    const message = `the ConfigMap ${watched} does not exist`;
    const summary = { phase: "Initializing", reason: "ResourceNotReady", message } as const;
    return {
      status: parentStatus(batch, { ...batch.status, nextScheduleTime: undefined }, summary, now()),
      dependencies,
    };
  }
  const advanced = await advanceRuns<StoredBatch>({
    ...context,
    cache: caches.batches,
    object: batch,
    recurrence: compileBatch(spec).recurrence,
    revision: spec.rerunOnChange ? revisionOf(batch, script) : undefined,
    isSuspended: spec.suspend,
    whyPaused: () => Promise.resolve(spec.suspend ? "spec.suspend is set" : undefined),
    runOf: (metadata) => ({
      metadata: { ...metadata, namespace, labels, ownerReferences: ownerReferences(batches, batch) },
      spec: { ...spec, repeat: undefined, rerunOnChange: undefined, suspend: undefined },
    }),
    givesWay: (run, isChanged) =>
      reasonOf(run) === "ResourceNotReady" ||
      (isChanged && (!run.status?.startTime || reasonOf(run) === "Connecting")),
  });
  const { requeueAt, afterWrite } = advanced;
  const status = parentStatus(batch, advanced.status, summaryOf(spec, advanced), now());
  return { status, requeueAt, afterWrite, dependencies };
}
