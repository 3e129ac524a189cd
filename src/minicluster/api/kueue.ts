import type { Metadata } from "../../kube/objects.ts";
import { orElse, type Rule } from "../../schema/rules.ts";
import { annotations, labels } from "./names.ts";
import { runtimeNames, runtimeTraits } from "./runtimes.ts";
import type { Spec } from "./spec.ts";

interface Queueable {
  metadata: Pick<Metadata, "labels" | "annotations">;
  spec: Pick<Spec, "runtime" | "jobLabels" | "jobAnnotations">;
}

/** The labels or annotations among these that are Kueue's. */
export function kueuesOwn(map: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(map).filter(([key]) => key.startsWith("kueue.x-k8s.io/")));
}

/**
 * The user's labels and annotations for the Job. Kueue sees only the Job, but its users are used to labelling the
 * object that they create, so Kueue's keys on the MiniCluster count too. The spec's fields win.
 */
export function jobMetadataOf({ metadata, spec }: Queueable): Required<Queueable["metadata"]> {
  return {
    labels: { ...kueuesOwn(metadata.labels), ...spec.jobLabels },
    annotations: { ...kueuesOwn(metadata.annotations), ...spec.jobAnnotations },
  };
}

/** The Kueue queue that a MiniCluster names, if it names one. */
export function queueOf(cluster: Queueable): string | undefined {
  return jobMetadataOf(cluster).labels[labels.queue];
}

/**
 * The rules that refuse partial admission under a runtime that would wait for ever for the pods that were left out.
 * CEL cannot read the MiniCluster's own annotations, so the controller checks these rules too.
 */
export const partialAdmissionRules: Rule<Queueable>[] = runtimeNames
  .filter((name) => !runtimeTraits[name].honours.includes("resize"))
  .map((name) => ({
    field: "spec.jobAnnotations",
    message: `with runtime: ${name}, ${annotations.minParallelism} cannot be honoured, since the work needs every pod`,
    cel: `self.spec.runtime != '${name}' || !('${annotations.minParallelism}' in ${orElse("self", "spec.jobAnnotations", "{}")})`,
    holds: (cluster) =>
      cluster.spec.runtime !== name || !(annotations.minParallelism in jobMetadataOf(cluster).annotations),
  }));
