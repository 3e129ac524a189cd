import * as z from "zod";
import { ownChild } from "../../controller/children.ts";
import { provenanceOf } from "../../controller/provenance.ts";
import { afterTimeToLive, type CleanedUp, earliest } from "../../controller/reconciler.ts";
import type { Job } from "../../kube/objects.ts";
import { parseSpec } from "../../schema/parse-spec.ts";
import { ownerOf, workspaceAnnotations } from "../../workspace/api/names.ts";
import { discardTemporary } from "../../workspace/cluster/discard.ts";
import { miniClusters, type StoredMiniCluster, spec as specSchema } from "../api/minicluster.ts";
import { specFields } from "../api/spec.ts";
import type { Status } from "../api/status.ts";
import { nodeLossOf } from "../plan/plan.ts";
import { isAwaited } from "./after.ts";
import type { ControllerContext } from "./context.ts";
import { holdOf } from "./hold.ts";
import { cachedRanks } from "./pods.ts";
import { removeServicesPod } from "./provision/services-pod.ts";
import { releasePods } from "./release-pods.ts";
import { saveMissedLog } from "./saved-log.ts";
import { leadOf } from "./status/ranks.ts";
import { inputsDigestOf } from "./status/record.ts";
import { hasStopped, isAboutToSucceed, jobResult } from "./status/result.ts";

/** The fields that say when to delete a MiniCluster. They are read even from a spec that is otherwise invalid. */
const retention = z.object(specFields.pick({ cleanup: true, ttlSecondsAfterFinished: true }).shape);
const filesFields = z.object(specFields.pick({ transfer: true, workspace: true }).shape);
const nodeLossField = z.object(specFields.pick({ nodeLoss: true }).shape);

/**
 * Ends the pods that would keep a Job which has its result from ever stopping, and so from leaving its queue. Those on
 * an unreachable node are given up only if the spec has `nodeLoss`.
 */
async function releaseLostPods(
  context: ControllerContext,
  cluster: StoredMiniCluster,
  job: Job,
): Promise<void> {
  if (!jobResult(job)) return;
  const nodeLoss = nodeLossOf(nodeLossField.safeParse(cluster.spec).data ?? {});
  const lost = cachedRanks(context, cluster, job).filter(
    ({ state, pod }) => state === "NodeLost" && (nodeLoss || pod.metadata.deletionGracePeriodSeconds === 0),
  );
  await releasePods(context, lost, nodeLoss?.action);
}

/** Stops the services pod and the Job of a MiniCluster that has finished, if they still run. */
async function stopChildren(context: ControllerContext, cluster: StoredMiniCluster): Promise<void> {
  const { client, caches } = context;
  await removeServicesPod(context, cluster);
  const job = ownChild(caches.jobs, cluster, cluster.metadata.name);
  if (job && !hasStopped(job)) await releaseLostPods(context, cluster, job);
  if (!job || jobResult(job) || job.metadata.deletionTimestamp || job.spec?.activeDeadlineSeconds === 1)
    return;
  if (isAboutToSucceed(cachedRanks(context, cluster, job))) return;
  // Unlike deletion, a deadline leaves a failed Job behind, which queues and scripts can still see.
  const patch = { metadata: { uid: job.metadata.uid }, spec: { activeDeadlineSeconds: 1 } };
  caches.jobs.remember(await client.patch(caches.jobs.kind, job.metadata, patch));
}

/** When the results in a temporary workspace are to be discarded. It is unset if there are none, and endless with no `keepSeconds`. */
function resultsExpiry(cluster: StoredMiniCluster): number | undefined {
  const { transfer, workspace } = filesFields.safeParse(cluster.spec).data ?? {};
  const { results, completionTime } = cluster.status ?? {};
  if (results !== "stored" || workspace || transfer?.step || !cluster.status?.workspace) return undefined;
  // The workspace of a folder has other jobs' results too, and a job stores its files there even if it has no download.
  if (transfer?.folder) return transfer.download?.length ? Infinity : undefined;
  return afterTimeToLive(completionTime, transfer?.keepSeconds) ?? Infinity;
}

/** Short work can end before the CLI has noted the digest of its inputs. */
function withLateRecord(cluster: StoredMiniCluster): Status {
  const status = cluster.status!;
  const { uploadDigest, stdinDigest } = provenanceOf(cluster);
  const isDue = status.record && !status.record.inputsDigest && (uploadDigest ?? stdinDigest);
  const spec = isDue ? parseSpec(specSchema, cluster.spec) : undefined;
  if (spec?.state !== "valid") return { ...status };
  return { ...status, record: { ...status.record, inputsDigest: inputsDigestOf(cluster, spec.value) } };
}

/** Stops what a finished MiniCluster no longer needs, and makes sure that its log outlasts its pods. */
export async function cleanUp(
  context: ControllerContext,
  cluster: StoredMiniCluster,
): Promise<CleanedUp<StoredMiniCluster>> {
  const job = ownChild(context.caches.jobs, cluster, cluster.metadata.name);
  const lead = job && leadOf(cachedRanks(context, cluster, job));
  const { isHeld, isLeftUntil } = holdOf(cluster, lead, context.now());
  const isLeft = !!isLeftUntil && !!job && !jobResult(job);
  if (!isLeft) await stopChildren(context, cluster);
  if (lead) await saveMissedLog(context, cluster, lead);
  const status = withLateRecord(cluster);
  if (!isHeld) status.heldUntil = undefined;
  const discardAt = earliest(resultsExpiry(cluster));
  if (!discardAt || context.now() < discardAt)
    return { status, requeueAt: earliest(discardAt, isLeft || isHeld ? isLeftUntil : undefined) };
  await discardTemporary(context.client, cluster.metadata.namespace!, ownerOf(miniClusters, cluster));
  return { status: { ...status, results: "discarded" } };
}

/** When `cleanup` or the time to live would delete a MiniCluster that has finished. */
function dueTime({ caches }: ControllerContext, cluster: StoredMiniCluster): number | undefined {
  const { cleanup, ttlSecondsAfterFinished } = retention.safeParse(cluster.spec).data ?? {};
  const { completionTime, jobUID } = cluster.status ?? {};
  if (!cleanup) return afterTimeToLive(completionTime, ttlSecondsAfterFinished);
  // `cleanup` waits for the pods to stop. It keeps a MiniCluster that never had a Job, whose status says why.
  const job = ownChild(caches.jobs, cluster, cluster.metadata.name);
  return jobUID && (!job || hasStopped(job)) ? afterTimeToLive(completionTime, 0) : undefined;
}

/** When to delete a MiniCluster that has finished. Its hold must be over, its results fetched, and its successors have seen its end. */
export function expiryOf(context: ControllerContext, cluster: StoredMiniCluster): number | undefined {
  const dueAt = dueTime(context, cluster);
  if (dueAt === undefined || cluster.status?.heldUntil) return undefined;
  const isFetched = cluster.metadata.annotations?.[workspaceAnnotations.fetched];
  const resultsAt = isFetched ? 0 : (resultsExpiry(cluster) ?? 0);
  return Math.max(
    dueAt,
    resultsAt,
    dueAt <= context.now() && isAwaited(context, cluster) ? context.now() + 1000 : 0,
  );
}
