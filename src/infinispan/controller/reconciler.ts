import { describeRefusal, isRefusal } from "../../controller/blocked.ts";
import { ownChild, revokeScripts } from "../../controller/children.ts";
import type { Reconciler, Result, Setup } from "../../controller/reconciler.ts";
import { afterTimeToLive, earliest } from "../../controller/reconciler.ts";
import type { Job, KubeObject, Pod } from "../../kube/objects.ts";
import { keyOf } from "../../kube/objects.ts";
import { jobs, pods } from "../../kube/resources.ts";
import { withRunHealth } from "../../repeat/health.ts";
import { isUnrecordedRun, parentOrOwnKey, runEvents } from "../../repeat/history.ts";
import { shortName } from "../../schema/fields.ts";
import { parseSpec } from "../../schema/parse-spec.ts";
import type { StoredBatch } from "../api/batch.ts";
import { batches, isFinal } from "../api/batch.ts";
import { batchAnnotation, labels, scriptOwnerKey } from "../api/names.ts";
import type { BatchSpec } from "../api/spec.ts";
import { batchSpec, isParent } from "../api/spec.ts";
import { ownConfigMapName } from "./children.ts";
import { stopJob } from "./cleanup.ts";
import type { Caches, Context, State } from "./context.ts";
import { deadlineOf, observe, phaseBeforeJob } from "./observe.ts";
import { isCreatedByMuster } from "./phase.ts";
import { advanceParent, parentStatus } from "./runs.ts";
import { eventsFor, recordedFinalPhase, statusOf, withFinalPhaseRestored } from "./status.ts";

const openPhases = ["", "Initializing", "Initialized", "Running"];

/**
 * The key of the Batch that a Job or a pod belongs to. The Infinispan operator's children lack Muster's
 * annotation, but they have the label, which its Job takes from the pod template.
 */
function ownerKey({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.annotations?.[batchAnnotation] ?? metadata.labels?.[labels.batch]}`;
}

function trimJob({ metadata, spec, status }: Job): Job {
  return {
    metadata,
    spec: { suspend: spec?.suspend, activeDeadlineSeconds: spec?.activeDeadlineSeconds, template: {} },
    status,
  };
}

function trimPod({ metadata, spec, status }: Pod): Pod {
  return {
    metadata,
    spec: { nodeName: spec?.nodeName, activeDeadlineSeconds: spec?.activeDeadlineSeconds, containers: [] },
    status,
  };
}

/**
 * Whether the Infinispan operator has ended a Batch, and Muster has nothing to add. Muster checks that result
 * again if it had begun on the Batch itself, or if the Job still exists and can tell more.
 */
function isLeftToUpstream(caches: Caches, batch: StoredBatch): boolean {
  const { phase = "", observedGeneration } = batch.status ?? {};
  if (!isFinal(phase)) return !openPhases.includes(phase);
  if (observedGeneration) return false;
  const job = ownChild(caches.jobs, batch, shortName(batch.metadata.name));
  return !job || !(isCreatedByMuster(job) || phase === "Succeeded");
}

async function reconcile(context: Context, batch: StoredBatch): Promise<Result<StoredBatch>> {
  try {
    const observed = await observe(context, batch);
    // The script is revoked before the status is written, so that no pod can run the script of a Batch that is seen to
    // have ended.
    if (observed.job && isFinal(observed.summary.phase))
      await revokeScripts(context.client, batch, ownConfigMapName(batch), scriptOwnerKey);
    return {
      status: statusOf(batch, observed, context.now()),
      requeueAt: observed.requeueAt,
      dependencies: observed.dependencies,
    };
  } catch (error) {
    if (!isRefusal(error) || batch.status?.jobUID) throw error;
    return {
      status: {
        ...batch.status,
        phase: batch.status?.phase || "Initializing",
        message: describeRefusal(error),
      },
      error,
    };
  }
}

export function createReconciler(setup: Setup): Reconciler<StoredBatch, BatchSpec, State> {
  const { watch, now, enqueue } = setup;
  const children = { labelSelector: labels.batch, ownerKey };
  const caches: Caches = {
    // A run is indexed under its parent, and a change to it starts a pass over both.
    batches: watch(batches, {
      ownerKey: (batch) => parentOrOwnKey(batches.kind, batch),
      onSeen: (batch) => enqueue(keyOf(batch)),
    }),
    jobs: watch(jobs, { ...children, trim: trimJob }),
    pods: watch(pods, { ...children, trim: trimPod }),
  };
  return {
    objects: caches.batches,
    parseSpec: (spec) => parseSpec(batchSpec, spec),
    newState: () => ({}),
    // The Infinispan operator may overwrite the phase, but it never sets `completionTime`.
    isFinished: ({ status }) => !!status?.completionTime,
    isIgnored: (batch) =>
      !isParent(batch.spec) && (isUnrecordedRun(caches.batches, batch) || isLeftToUpstream(caches, batch)),
    isUp: ({ spec, status }) => !!spec?.repeat && !!(spec.suspend || status?.nextScheduleTime),
    reconcile: async ({ object, state, spec }) => {
      const context = { ...setup, caches, state, spec };
      if (!isParent(object.spec)) return reconcile(context, object);
      return withRunHealth(object, await advanceParent(context, object), now());
    },
    whenBlocked: ({ object }, { isFinal, reason, message }) => {
      const summary = { phase: isFinal ? "Failed" : phaseBeforeJob(object), reason, message } as const;
      if (isParent(object.spec)) {
        const status = parentStatus(
          object,
          { ...object.status, nextScheduleTime: undefined },
          summary,
          now(),
        );
        return withRunHealth(object, { status }, now());
      }
      return {
        status: statusOf(object, { summary }, now()),
        requeueAt: reason === "OperatorOutdated" ? undefined : earliest(deadlineOf(object)),
      };
    },
    events: ({ spec, status }, next) => (isParent(spec) ? runEvents : eventsFor)(status, next),
    leaseKey: (key) => {
      const batch = caches.batches.get(key);
      return batch ? parentOrOwnKey(batches.kind, batch) : key;
    },
    cleanUp: (batch) => ({
      status: batch.status && withFinalPhaseRestored(batch.status, now()),
      afterWrite:
        recordedFinalPhase(batch.status) === "Failed"
          ? () => stopJob({ ...setup, caches }, batch)
          : undefined,
    }),
    expiresAt: ({ spec, status }) => afterTimeToLive(status?.completionTime, spec?.ttlSecondsAfterFinished),
    runOnce: { children: [caches.jobs], isRecorded: ({ status }) => !!status?.jobUID },
  };
}
