import { recordFinalizer } from "../../../../controller/children.ts";
import type { Job } from "../../../../kube/objects.ts";
import { annotations, labels, lostExitCodes } from "../../api/names.ts";
import { scriptsOf } from "../../pod/scripts.ts";
import type { Plan } from "../plan.ts";
import { childMetadata } from "./metadata.ts";
import { podTemplate } from "./pod-template.ts";

/** Kueue would otherwise evict the Job to resize it. It refuses an elastic Job with these annotations. */
function elasticity({ spec, ceiling, initialSize }: Plan): Record<string, string> {
  const given = Object.keys({
    ...spec.jobAnnotations,
    ...spec.pod?.annotations,
    ...spec.podTemplate?.metadata?.annotations,
  });
  const isExcluded = given.some((key) =>
    /^kueue\.x-k8s\.io\/(job-min-parallelism|podset-(required|preferred)-topology)$/.test(key),
  );
  return spec.jobLabels?.[labels.queue] && ceiling > initialSize && !isExcluded
    ? { [annotations.elastic]: "true" }
    : {};
}

export function indexedJob(plan: Plan): Job {
  const { name, spec, initialSize } = plan;
  const template = podTemplate(plan);
  // Sidecars are left out: however they end, it says nothing of the work.
  const decisive = [
    name,
    ...(template.spec?.initContainers ?? []).filter((init) => !init.restartPolicy).map((init) => init.name),
  ];
  return {
    metadata: childMetadata(plan, name, {
      labels: spec.jobLabels,
      annotations: {
        ...elasticity(plan),
        ...spec.jobAnnotations,
        [annotations.initialSize]: String(initialSize),
        [annotations.size]: String(initialSize),
        [annotations.scripts]: scriptsOf(plan.runtime).digest,
      },
      finalizers: plan.cluster.metadata.uid ? [recordFinalizer] : undefined,
    }),
    spec: {
      completionMode: "Indexed",
      completions: initialSize,
      parallelism: initialSize,
      backoffLimit: plan.backoffLimit,
      activeDeadlineSeconds: spec.deadlineSeconds || undefined,
      // Two pods with one host name would both claim its rank.
      podReplacementPolicy: "Failed",
      successPolicy: plan.runtime.decidedBy === "lead" ? { rules: [{ succeededIndexes: "0" }] } : undefined,
      podFailurePolicy: {
        rules: [
          { action: "Count", onPodConditions: [{ type: "DisruptionTarget", status: "True" }] },
          ...decisive.slice(0, 19).map((containerName) => ({
            action: "FailJob",
            onExitCodes: { containerName, operator: "NotIn", values: lostExitCodes },
          })),
        ],
      },
      template,
    },
  };
}
