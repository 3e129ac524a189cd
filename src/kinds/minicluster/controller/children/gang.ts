import type { Child } from "../../../../controller/children.ts";
import type { PodTemplate, Unstructured } from "../../../../kube/objects.ts";
import { podGroups } from "../../api/pod-groups.ts";
import type { Plan } from "../plan.ts";
import { childMetadata } from "./metadata.ts";

/** The PodGroup for the gang scheduler, if the spec asks for gang scheduling. */
export function podGroup(plan: Plan): Child<Unstructured> | undefined {
  const { gang } = plan.spec;
  if (!gang) return undefined;
  const spec = { minMember: Math.min(plan.quorum, plan.size), queue: gang.queue || undefined };
  return {
    kind: podGroups[gang.scheduler],
    object: { metadata: childMetadata(plan, plan.name), spec },
    installHint: "install that scheduler",
  };
}

/**
 * The label or annotation that puts a pod in its PodGroup, and the `schedulerName` under which that scheduler's own
 * Helm chart installs it.
 */
export function podGroupMembership({
  name,
  spec,
}: Plan): PodTemplate["metadata"] & { schedulerName?: string } {
  if (!spec.gang) return {};
  return spec.gang.scheduler === "volcano"
    ? { annotations: { "scheduling.k8s.io/group-name": name }, schedulerName: "volcano" }
    : { labels: { "scheduling.x-k8s.io/pod-group": name }, schedulerName: "scheduler-plugins-scheduler" };
}
