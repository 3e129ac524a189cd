import type { PodTemplate, Unstructured } from "../../../../kube/objects.ts";
import { type Resource, resource } from "../../../../kube/resources.ts";
import type { Plan } from "../plan.ts";
import { childMetadata } from "./metadata.ts";

export const podGroups = {
  coscheduling: resource("scheduling.x-k8s.io/v1alpha1", "PodGroup"),
  volcano: resource("scheduling.volcano.sh/v1beta1", "PodGroup"),
};

export function podGroup(plan: Plan): { kind: Resource<Unstructured>; object: Unstructured } | undefined {
  const { gang } = plan.spec;
  if (!gang) return undefined;
  const spec = { minMember: Math.min(plan.quorum, plan.size), queue: gang.queue || undefined };
  return { kind: podGroups[gang.scheduler], object: { metadata: childMetadata(plan, plan.name), spec } };
}

/** How a pod names its group, and the name under which each scheduler's own chart installs it. */
export function membership({ name, spec }: Plan): PodTemplate["metadata"] & { schedulerName?: string } {
  if (!spec.gang) return {};
  return spec.gang.scheduler === "volcano"
    ? { annotations: { "scheduling.k8s.io/group-name": name }, schedulerName: "volcano" }
    : { labels: { "scheduling.x-k8s.io/pod-group": name }, schedulerName: "scheduler-plugins-scheduler" };
}
