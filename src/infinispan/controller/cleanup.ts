import { ownChild } from "../../controller/children.ts";
import { hasEnded } from "../../controller/pods.ts";
import { ignoring } from "../../kube/errors.ts";
import { shortName } from "../../schema/fields.ts";
import type { StoredBatch } from "../api/batch.ts";
import type { ControllerContext } from "./context.ts";
import { podOf } from "./observe.ts";
import { jobEnd } from "./phase.ts";

/** Ends a failed Batch's Job. It sets the pod's deadline where it can, because the Job's would delete the pod and its log. */
export async function stopJob(context: ControllerContext, batch: StoredBatch): Promise<void> {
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
