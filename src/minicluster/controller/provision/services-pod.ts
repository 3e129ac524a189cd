import { BlockedError } from "../../../controller/blocked.ts";
import { ownChild } from "../../../controller/children.ts";
import { containerProblem } from "../../../controller/pods.ts";
import type { Job, KubeObject } from "../../../kube/objects.ts";
import { servicesPodName } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { servicesPod } from "../children/services.ts";
import type { Context, ControllerContext } from "../context.ts";
import { createWatched } from "./watched-child.ts";

/** Deletes the pod that runs `spec.services`, if there is one. */
export async function removeServicesPod(
  { client, caches }: ControllerContext,
  cluster: KubeObject,
): Promise<void> {
  const pod = ownChild(caches.pods, cluster, servicesPodName(cluster.metadata.name));
  if (pod && !pod.metadata.deletionTimestamp) await client.delete(caches.pods.kind, pod);
}

/**
 * Creates or deletes the pod that runs `spec.services`. That pod is outside the Job's quota, so it exists only while
 * the Job is not suspended. Resolves with what keeps its containers from running, if anything does.
 */
export async function ensureServicesPod(context: Context, plan: Plan, job: Job): Promise<string | undefined> {
  const pod = ownChild(context.caches.pods, plan.cluster, servicesPodName(plan.name));
  // A failed pod is replaced only once it is 30 seconds old, or a node that rejects it would get new ones without pause.
  if (
    pod?.status?.phase === "Failed" &&
    context.now() - Date.parse(pod.metadata.creationTimestamp ?? "") < 30_000
  ) {
    throw new BlockedError(
      "CreateRefused",
      `the services pod failed: ${pod.status.message ?? "its containers were stopped"}`,
    );
  }
  if (job.spec?.suspend || pod?.status?.phase === "Failed") await removeServicesPod(context, plan.cluster);
  else if (pod) return containerProblem(pod)?.detail;
  else {
    const wanted = servicesPod(plan);
    if (wanted) await createWatched(context, plan, context.caches.pods, wanted);
  }
  return undefined;
}
