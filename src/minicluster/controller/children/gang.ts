import type { PodTemplate } from "../../../kube/objects.ts";
import type { Plan } from "../../plan/plan.ts";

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
