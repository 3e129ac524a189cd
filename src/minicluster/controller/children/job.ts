import { recordFinalizer } from "../../../controller/ownership.ts";
import { agentDigest } from "../../../delivery/names.ts";
import type { Job } from "../../../kube/objects.ts";
import { jobMetadataOf, queueOf } from "../../api/kueue.ts";
import { annotations } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { jobDeadlineSeconds } from "../deadline.ts";
import { failurePolicy } from "./failure-policy.ts";
import { childMetadata } from "./metadata.ts";
import { podTemplate } from "./pod-template.ts";

/**
 * The annotation that marks a queued Job that can grow as elastic. Without it, Kueue evicts the Job to resize it. It
 * is left out if the Job has an annotation that Kueue refuses on an elastic Job.
 */
function elasticAnnotation({ cluster, spec, maxSize, initialSize }: Plan): Record<string, string> {
  const given = Object.keys({
    ...jobMetadataOf(cluster).annotations,
    ...spec.pod?.annotations,
    ...spec.podTemplate?.metadata?.annotations,
  });
  const isExcluded = given.some((key) =>
    /^kueue\.x-k8s\.io\/(job-min-parallelism|podset-(required|preferred)-topology)$/.test(key),
  );
  return queueOf(cluster) && maxSize > initialSize && !isExcluded ? { [annotations.elastic]: "true" } : {};
}

/** The Indexed Job that runs the cluster, with one pod for each rank. */
export function indexedJob(plan: Plan): Job {
  const { name, initialSize, leftOut } = plan;
  const given = jobMetadataOf(plan.cluster);
  const template = podTemplate(plan);
  return {
    metadata: childMetadata(plan, name, {
      labels: given.labels,
      annotations: {
        ...elasticAnnotation(plan),
        ...given.annotations,
        ...(leftOut.length > 0 && { [annotations.leftOut]: leftOut.join() }),
        [annotations.initialSize]: String(initialSize),
        [annotations.size]: String(initialSize),
        [annotations.scripts]: agentDigest,
        ...(plan.workspace && { [annotations.workspace]: plan.workspace.request.name }),
      },
      finalizers: plan.cluster.metadata.uid ? [recordFinalizer] : undefined,
    }),
    spec: {
      completionMode: "Indexed",
      completions: initialSize,
      parallelism: initialSize,
      backoffLimit: plan.backoffLimit,
      activeDeadlineSeconds: jobDeadlineSeconds(plan, template),
      // A pod is replaced only once it has stopped, because two pods with one host name would both claim its rank.
      podReplacementPolicy: "Failed",
      successPolicy: { rules: [{ succeededIndexes: "0" }] },
      podFailurePolicy: failurePolicy(name, template),
      template,
    },
  };
}
