import { randomUUID } from "node:crypto";
import { inBatches } from "../../../controller/await-all.ts";
import { controllerKey } from "../../../controller/ownership.ts";
import { afterTimeToLive, type Reconciler, type Setup } from "../../../controller/reconciler.ts";
import type { Client } from "../../../kube/client.ts";
import { keyOf } from "../../../kube/objects.ts";
import { withRunHealth } from "../../../repeat/health.ts";
import { isUnrecordedRun, parentOrOwnKey } from "../../../repeat/history.ts";
import { parseSpec } from "../../../schema/parse-spec.ts";
import { isFinal } from "../../lifecycle.ts";
import { finalizers } from "../../names.ts";
import type { StoredCall } from "../api/call.ts";
import { calls } from "../api/call.ts";
import { callLabel } from "../api/names.ts";
import type { CallSpec } from "../api/spec.ts";
import { callSpec } from "../api/spec.ts";
import { virtualObjects } from "../api/virtual-object.ts";
import { isDisposable } from "./children.ts";
import type { Caches, State } from "./context.ts";
import { Executions } from "./execution/executions.ts";
import { eventsFor } from "./status/events.ts";
import { blockedStep, step } from "./step.ts";

/**
 * The minimum time between passes, for each job of a Call, while some job runs. Each pass writes every
 * result, so jobs that end close together should share one pass.
 */
const intervalMsPerJob = 1;

/** Deletes the VirtualObjects that a finished Call no longer needs. */
async function deleteDisposableJobs(client: Client, caches: Caches, call: StoredCall): Promise<void> {
  if (call.spec?.suspend) return;
  const disposable = caches.jobs.ownedBy(keyOf(call)).filter((record) => isDisposable(call, record));
  await inBatches(disposable, (job) => client.delete(virtualObjects, job));
}

export function createReconciler(setup: Setup): Reconciler<StoredCall, CallSpec, State> {
  const { client, log, watch, enqueue, now } = setup;
  const executions = new Executions(log);
  const caches: Caches = {
    // A run is indexed under its repeating Call, and a change to it starts a pass over both.
    calls: watch(calls, {
      ownerKey: (call) => parentOrOwnKey(calls.kind, call),
      onSeen: (call) => enqueue(keyOf(call)),
    }),
    jobs: watch(virtualObjects, { labelSelector: callLabel, ownerKey: controllerKey }),
  };
  const shared = { ...setup, caches, executions };
  return {
    objects: caches.calls,
    parseSpec: (spec) => parseSpec(callSpec, spec),
    newState: () => ({ claim: randomUUID(), launched: new Set(), pollers: new Map() }),
    // A repeating Call that has failed is tried again when it is edited.
    isFinished: ({ metadata, spec, status }) =>
      isFinal(status?.phase) && (!spec?.repeat || status?.observedGeneration === metadata.generation),
    isIgnored: (call) => isUnrecordedRun(caches.calls, call),
    isUp: ({ spec, status }) => !!spec?.repeat && !!(spec.suspend || status?.nextScheduleTime),
    reconcile: async ({ object, state, spec }) =>
      withRunHealth(object, await step({ ...shared, state, call: object }, spec), now()),
    whenBlocked: async ({ object, state }, error) =>
      withRunHealth(object, await blockedStep({ ...shared, state, call: object }, error), now()),
    events: eventsFor,
    cleanUp: (call) => deleteDisposableJobs(client, caches, call),
    expiresAt: ({ spec, status }) =>
      spec?.suspend ? undefined : afterTimeToLive(status?.completionTime, spec?.ttlSecondsAfterFinished),
    milestones: ["phase", "reason", "scheduledJobs", "lastScheduleTime", "lastMissedTime", "requestedRuns"],
    minIntervalMs: ({ metadata, status }) =>
      executions.hasAny(metadata.uid) ? (status?.results?.length ?? 0) * intervalMsPerJob : 0,
    upstreamFinalizer: finalizers.call,
    leaseKey: (key) => {
      const call = caches.calls.get(key);
      return call ? parentOrOwnKey(calls.kind, call) : key;
    },
    onForget: (uid, cause) =>
      void executions.stop(
        uid,
        cause === "taken"
          ? {
              reason: "OutcomeUnknown",
              message: "outcome unknown: another controller took the Call over",
              isHandover: true,
            }
          : { reason: "Cancelled", message: "cancelled" },
      ),
    close: () => executions.close(),
  };
}
