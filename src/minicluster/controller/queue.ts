import type { Job } from "../../kube/objects.ts";
import { queueOf } from "../api/kueue.ts";
import { annotations, labels } from "../api/names.ts";
import type { Plan } from "../plan/plan.ts";

/**
 * Whether a queue such as Kueue manages the Job. A queue may claim a Job that names none, and a Job may name one that
 * nothing serves. So this goes by the marks that a queue leaves: it suspends the Job, and later annotates its pods.
 */
export function isQueued({ metadata, spec, status }: Job): boolean {
  const ownSuspend = metadata.annotations?.[annotations.suspend];
  const wasSuspendedByOthers = !ownSuspend && !!status?.conditions?.some(({ type }) => type === "Suspended");
  return (
    (!!spec?.suspend && ownSuspend !== "true") ||
    (!!metadata.labels?.[labels.queue] && wasSuspendedByOthers) ||
    !!spec?.template.metadata?.annotations?.["kueue.x-k8s.io/workload"]
  );
}

/** Warnings about what a queue, or the lack of one, does to the spec. */
export function queueWarnings({ cluster, spec, size, initialSize }: Plan, job: Job): string[] {
  if (!isQueued(job)) {
    const queue = queueOf(cluster);
    const cause = job.metadata.labels?.[labels.queue]
      ? "Kueue is not installed, or does not manage Jobs in this namespace"
      : "the label came after the Job";
    return queue ? [`the work has not waited in the queue ${queue}: ${cause}`] : [];
  }
  const isEvicted = size !== initialSize && job.metadata.annotations?.[annotations.elastic] !== "true";
  return [
    ...(spec.suspend
      ? ["spec.suspend has no effect on a Job that a queue manages; deactivate its Workload"]
      : []),
    ...(isEvicted ? [`the Job lacks ${annotations.elastic}, so Kueue restarts it for each resize`] : []),
  ];
}
