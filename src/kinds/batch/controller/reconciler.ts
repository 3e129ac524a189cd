import { ownChild, releaseChild, revokeScripts } from "../../../controller/children.ts";
import type { Dependency } from "../../../controller/dependency-watch.ts";
import { recordEvent } from "../../../controller/events.ts";
import { hasEnded } from "../../../controller/pods.ts";
import { writeStatus } from "../../../controller/status.ts";
import { ApiError, ignoring } from "../../../kube/errors.ts";
import { shortName } from "../../../schema/short-name.ts";
import { type BatchStatus, isFinal, type StoredBatch } from "../api/batch.ts";
import { ownerKey } from "../api/names.ts";
import type { Context } from "./context.ts";
import { type Observed, observe, podOf } from "./observe.ts";
import { isOurs, jobEnd } from "./phase.ts";
import { eventsFor, restored, statusOf, verdictIn } from "./status.ts";

type Next = Pick<Observed, "againAt"> & { dependencies?: Dependency[] };

const phases = ["", "Initializing", "Initialized", "Running"];

async function publish(context: Context, batch: StoredBatch, status: BatchStatus): Promise<void> {
  const { batches } = context.caches;
  if (!(await writeStatus(context.client, batches, batch, status))) return;
  for (const notice of eventsFor(batch.status, status))
    await recordEvent(context, batches.kind, batch, notice);
}

/** Ends what would keep a failed Batch's Job alive. The pod's deadline, unlike the Job's, leaves its log. */
async function stopJob(context: Context, batch: StoredBatch): Promise<void> {
  const { client, caches } = context;
  const job = ownChild(caches.jobs, batch, shortName(batch.metadata.name));
  if (!job || jobEnd(job) || job.metadata.deletionTimestamp) return;
  const pod = podOf(context, batch, job);
  const child = pod ?? job;
  const hasSidecar = pod?.status?.containerStatuses?.some(({ state }) => !state?.terminated);
  if (child.spec?.activeDeadlineSeconds === 1 || (pod && (hasEnded(pod) || !hasSidecar))) return;
  const patch = { metadata: { uid: child.metadata.uid }, spec: { activeDeadlineSeconds: 1 } };
  const patching = pod
    ? client.patch(caches.pods.kind, pod.metadata, patch)
    : client.patch(caches.jobs.kind, job.metadata, patch);
  await patching.catch(ignoring(404));
}

async function settle(context: Context, batch: StoredBatch, status: BatchStatus): Promise<Next> {
  await publish(context, batch, restored(status, context.now()));
  if (verdictIn(status) === "Failed") await stopJob(context, batch);
  const dueAt =
    Date.parse(status.completionTime ?? "") + (batch.spec?.ttlSecondsAfterFinished ?? Infinity) * 1000;
  if (dueAt > context.now()) return { againAt: dueAt };
  await context.client.delete(context.caches.batches.kind, batch);
  return {};
}

/** A phase that another operator made final is looked into, if we had begun or the Job is there to tell more. */
function isOpen({ caches }: Context, batch: StoredBatch): boolean {
  const { phase = "" } = batch.status ?? {};
  if (!isFinal(phase)) return phases.includes(phase);
  if (batch.status?.observedGeneration) return true;
  const job = ownChild(caches.jobs, batch, shortName(batch.metadata.name));
  return !!job && (isOurs(job) || phase === "Succeeded");
}

async function advance(context: Context, batch: StoredBatch): Promise<Next> {
  try {
    const observed = await observe(context, batch);
    await publish(context, batch, statusOf(batch, observed, context.now()));
    if (observed.job && isFinal(observed.summary.phase) && !batch.spec?.configMap)
      await revokeScripts(context.client, batch, batch.metadata.name, ownerKey);
    return observed;
  } catch (error) {
    if (error instanceof ApiError && error.status !== 409 && !batch.status?.jobUID) {
      const message = `the API server refuses a request, which is tried again: ${error.message.slice(0, 1000)}`;
      await publish(context, batch, {
        phase: "Initializing",
        ...batch.status,
        observedGeneration: batch.metadata.generation,
        message,
      });
    }
    throw error;
  }
}

/** One pass over one Batch. Resolves with what it waits for. */
export async function reconcile(context: Context, key: string): Promise<Next> {
  const { batches, jobs } = context.caches;
  const batch = batches.get(key);
  let next: Next = {};
  if (batch && !batch.metadata.deletionTimestamp) {
    if (batch.status?.completionTime) next = await settle(context, batch, batch.status);
    else if (isOpen(context, batch)) next = await advance(context, batch);
  }
  const latest = batches.get(key);
  for (const job of jobs.ownedBy(key))
    await releaseChild(context.client, jobs, job, latest?.status?.jobUID ? undefined : latest);
  return next;
}
