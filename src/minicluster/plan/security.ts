import type { PodSpec } from "../../kube/objects.ts";
import type { ContainerSpec } from "../api/container.ts";
import type { Plan } from "./plan.ts";

/**
 * The pod's security context. Kubernetes has `fsGroup` and `supplementalGroups` only on a pod, so those that the spec
 * sets on a container are moved here.
 */
export function podSecurityContext(
  { spec, traits }: Plan,
  containers: ContainerSpec[],
): NonNullable<PodSpec["securityContext"]> {
  const contexts = [
    spec.pod?.securityContext,
    ...containers.map((c) => c.securityContext),
    traits.securityContext?.(spec),
  ];
  const groups = [...new Set(contexts.flatMap((context) => context?.supplementalGroups ?? []))];
  return {
    ...spec.pod?.securityContext,
    fsGroup: contexts.find((context) => context?.fsGroup !== undefined)?.fsGroup,
    supplementalGroups: groups.length > 0 ? groups : undefined,
  };
}

/**
 * The mode for a file from a Secret. Kubernetes gives such files to root, so without `fsGroup` any other user needs
 * 0444. An ENTRYPOINT that starts as root may change to another user.
 */
export function secretMode(plan: Plan): number {
  const pod = podSecurityContext(plan, plan.spec.containers);
  const user = plan.main.securityContext?.runAsUser ?? pod.runAsUser;
  if (plan.main.useEntrypoint) return 0o444;
  return user === 0 || pod.fsGroup !== undefined ? 0o400 : 0o444;
}

/**
 * The name of a runtime's Secret. It includes the start of the MiniCluster's UID, because the operator may not read
 * Secrets and has no other way to know that one is its own.
 */
export function secretNameFor({ name, cluster }: Plan, purpose: string): string {
  return [name, purpose, cluster.metadata.uid?.slice(0, 8)].filter(Boolean).join("-");
}
