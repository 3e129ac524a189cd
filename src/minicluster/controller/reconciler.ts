import type { BlockedError } from "../../controller/blocked.ts";
import { revokeScripts } from "../../controller/children.ts";
import type { Reconciler, Result, Setup } from "../../controller/reconciler.ts";
import type { KubeObject, Pod } from "../../kube/objects.ts";
import { keyOf } from "../../kube/objects.ts";
import { configMaps, jobs, pods, services } from "../../kube/resources.ts";
import { fileNames } from "../../protocol/settings.ts";
import { parseSpec } from "../../schema/parse-spec.ts";
import { describeProblem } from "../../schema/rules.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { miniClusters, spec as specSchema } from "../api/minicluster.ts";
import { annotations, entrypointName, labels } from "../api/names.ts";
import type { Spec } from "../api/spec.ts";
import type { Status } from "../api/status.ts";
import { isFinal } from "../api/status.ts";
import { warningsFor } from "../api/warnings.ts";
import { cleanUp, expiryOf } from "./cleanup.ts";
import type { Caches, Context, ControllerContext, State } from "./context.ts";
import { watchNotices } from "./notices.ts";
import { currentPlan, observe, retryDelayMs } from "./observe.ts";
import { eventsFor, isStepOfStart } from "./status/events.ts";
import type { Observation } from "./status/status.ts";
import { statusOf } from "./status/status.ts";
import { trimJob, trimPod } from "./trim.ts";
import { releaseHold } from "./workspace.ts";

/**
 * The pause between two passes over a MiniCluster, for each of its pods. A pass looks at every pod, so a pass for
 * each change to a pod would cost the square of their number.
 */
const intervalMsPerPod = 0.5;

function ownerKey({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.labels?.[labels.cluster]}`;
}

/**
 * Whether the Flux Operator started this MiniCluster, whose work may then have run already. That operator writes
 * conditions but no phase.
 */
function wasStartedElsewhere({ status }: StoredMiniCluster): boolean {
  return (
    !status?.phase &&
    !!status?.conditions?.some(({ type, status }) => type === "JobMiniClusterReady" && status === "True")
  );
}

/** The status for what a pass observed, with the warnings about the spec and about Services that others own. */
function statusFor(
  { spec, state, now }: Context,
  cluster: StoredMiniCluster,
  observation: Observation,
): Status {
  const serviceWarnings = [...state.foreignServices.values()].filter((problem) => problem !== undefined);
  const specWarnings =
    spec.state === "valid" ? warningsFor(spec.value, cluster.metadata.name).map(describeProblem) : [];
  return statusOf(
    cluster,
    { ...observation, warnings: [...specWarnings, ...serviceWarnings, ...(observation.warnings ?? [])] },
    now(),
  );
}

/**
 * Records the metric for the time to the first task, if the status just written is the first to say that the work
 * began.
 */
function timeFirstTask({ caches, metrics }: Context, before: StoredMiniCluster): void {
  const { readyTime, attempts = 0 } = caches.clusters.get(keyOf(before))?.status ?? {};
  if (readyTime && !before.status?.readyTime && attempts <= 1)
    metrics?.firstTask(Date.parse(readyTime) - Date.parse(before.metadata.creationTimestamp ?? ""));
}

async function reconcile(context: Context, cluster: StoredMiniCluster): Promise<Result<StoredMiniCluster>> {
  const { client, state, now } = context;
  const isFirst = !state.hasBeenObserved;
  state.hasBeenObserved = true;
  const observation = await observe(context, cluster);
  // When the queue is backed up, every new MiniCluster gets its Job before any gets a status. That is safe because
  // the Job's finalizer keeps the Job until status has recorded it.
  if (isFirst && observation.job && !cluster.status?.phase && context.isBusy()) return { requeueAt: now() };
  return {
    status: statusFor(context, cluster, observation),
    requeueAt: observation.requeueAt,
    dependencies: observation.dependencies,
    afterWrite: async () => {
      timeFirstTask(context, cluster);
      if (observation.job && isFinal(observation.phaseAndReason.phase))
        await revokeScripts(client, cluster, entrypointName(cluster.metadata.name), fileNames.owner);
    },
  };
}

function blockedStatus(
  context: Context,
  cluster: StoredMiniCluster,
  { isFinal, reason, message }: BlockedError,
): Status {
  const { spec } = context;
  const plan = spec.state === "invalid" ? undefined : currentPlan(context, { ...cluster, spec: spec.value });
  return statusFor(context, cluster, {
    phaseAndReason: { phase: isFinal ? "Failed" : "Pending", reason, message },
    plan,
  });
}

export function createReconciler(setup: Setup): Reconciler<StoredMiniCluster, Spec, State> {
  const { watch, enqueue, now } = setup;
  const foreignServiceUsers: ControllerContext["foreignServiceUsers"] = new Map();
  // When a shared Service is deleted with its owner, the other MiniClusters that used it create their own.
  const onDelete = (service: KubeObject): void => {
    for (const { metadata, state } of foreignServiceUsers.values()) {
      if (
        metadata.namespace === service.metadata.namespace &&
        state.foreignServices.delete(service.metadata.name)
      )
        enqueue(keyOf({ metadata }));
    }
  };
  /** The state of each MiniCluster that has had a pass and has not finished, by UID. */
  const states = new Map<string | undefined, State>();
  const onPodDelete = (pod: Pod): void => {
    const state = states.get(caches.clusters.get(ownerKey(pod))?.metadata.uid);
    if (state && pod.metadata.annotations?.[annotations.completionIndex] === "0") state.departedLead = pod;
  };
  const children = { labelSelector: labels.cluster, ownerKey };
  const caches: Caches = {
    clusters: watch(miniClusters, { ownerKey: keyOf }),
    jobs: watch(jobs, { ...children, trim: trimJob }),
    pods: watch(pods, { ...children, trim: trimPod, onDelete: onPodDelete }),
    configMaps: watch(configMaps, { ...children, metadataOnly: true }),
    services: watch(services, { ...children, metadataOnly: true, onDelete }),
    notices: watchNotices(setup),
  };
  const shared = { ...setup, caches, foreignServiceUsers, workspaces: new Map() };
  return {
    objects: caches.clusters,
    parseSpec: (stored) => parseSpec(specSchema, stored),
    newState: () => ({ foreignServices: new Map() }),
    isFinished: ({ status }) => isFinal(status?.phase),
    isUp: ({ spec, status }) =>
      !!(spec as { interactive?: boolean }).interactive && status?.phase === "Running",
    isIgnored: wasStartedElsewhere,
    reconcile: ({ object, state, spec }) => {
      states.set(object.metadata.uid, state);
      return reconcile({ ...shared, state, spec }, object);
    },
    whenBlocked: ({ object, state, spec }, error) => ({
      status: blockedStatus({ ...shared, state, spec }, object, error),
    }),
    events: ({ status }, next) => eventsFor(status, next),
    cleanUp: (cluster) => cleanUp(shared, cluster),
    expiresAt: (cluster) => expiryOf(shared, cluster),
    milestones: ["phase", "jobUID", "attempts", "workspace"],
    isRoutine: isStepOfStart,
    minIntervalMs: (cluster) => caches.pods.ownedBy(keyOf(cluster)).length * intervalMsPerPod,
    retryDelayMs: (cluster) => retryDelayMs(cluster, now()),
    runOnce: { children: [caches.jobs], isRecorded: ({ status }) => !!status?.jobUID },
    onForget: (uid, cause) => {
      const state = states.get(uid);
      if (state && cause === "ended") void releaseHold(shared, state, uid);
      foreignServiceUsers.delete(uid);
      states.delete(uid);
    },
  };
}
