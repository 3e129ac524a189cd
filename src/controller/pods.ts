import type { ContainerStatus, Pod } from "../kube/objects.ts";

interface ContainerProblem {
  state: "ImagePullFailed" | "ContainerBlocked";
  detail: string;
}

const pullFailures = [
  "ErrImagePull",
  "ImagePullBackOff",
  "ErrImageNeverPull",
  "InvalidImageName",
  "ImageInspectError",
];
const ordinaryWaits = ["ContainerCreating", "PodInitializing"];

export function hasCondition(pod: Pod, type: string): boolean {
  return conditionOf(pod, type)?.status === "True";
}

export function conditionOf(
  { status }: Pod,
  type: string,
): { status: string; reason?: string; message?: string; lastTransitionTime?: string } | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

/** Fits text into a status message: one line of at most 600 characters. */
export function oneLine(text: string | undefined): string {
  return (text ?? "").trim().replace(/\s+/g, " ").slice(0, 600);
}

/** Says why a container ended. It uses the `message=` line of the termination message, if there is one. */
export function describeEnd({ name, state, lastState }: ContainerStatus): string {
  const { reason, exitCode, message } = state?.terminated ?? lastState?.terminated ?? {};
  const shell = /exec: "(\/bin\/(?:ba)?sh)"/.exec(message ?? "")?.[1];
  if (shell) return `container ${name} cannot start: its image has no ${shell}`;
  if (reason === "StartError") return `container ${name} cannot start: ${oneLine(message)}`;
  if (reason === "OOMKilled") return `container ${name} ran out of memory`;
  const reported = /(?:^|\n)message=([^\n]*)/.exec(message ?? "")?.[1];
  return reported ?? `container ${name} exited with ${exitCode}`;
}

export function containerStatuses({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

export const strandedDetail = "its node stopped it while it was starting, as a restart of the node does";

/**
 * Whether a pod has lost its sandbox between the creation of its first container and the start of its last. If its
 * `restartPolicy` is `Never`, the kubelet makes no new sandbox, and leaves the pod pending for ever.
 */
export function isStranded(pod: Pod): boolean {
  const containers = containerStatuses(pod);
  // A container has the code 255 after its node has restarted. With any other, the pod is about to fail.
  const hasFailed = containers.some(({ state }) => ![0, 255].includes(state?.terminated?.exitCode ?? 0));
  return (
    pod.status?.phase === "Pending" &&
    !pod.metadata.deletionTimestamp &&
    conditionOf(pod, "PodReadyToStartContainers")?.status === "False" &&
    containers.some(({ containerID }) => containerID) &&
    containers.some(({ state }) => state?.waiting) &&
    !hasFailed
  );
}

/** What keeps a pod's containers from running, if anything does. */
export function containerProblem(pod: Pod): ContainerProblem | undefined {
  if (isStranded(pod)) return { state: "ContainerBlocked", detail: strandedDetail };
  for (const container of containerStatuses(pod)) {
    const { reason = "", message } = container.state?.waiting ?? {};
    if (pullFailures.includes(reason)) {
      const cause = oneLine(message).replace(/^Back-off pulling image "[^"]*": (ErrImagePull: )?/, "");
      return {
        state: "ImagePullFailed",
        detail: `the image ${container.image} of container ${container.name} cannot be pulled: ${cause}`,
      };
    }
    if (reason === "CrashLoopBackOff") return { state: "ContainerBlocked", detail: describeEnd(container) };
    if (reason && !ordinaryWaits.includes(reason)) {
      return {
        state: "ContainerBlocked",
        detail: `container ${container.name} cannot be created: ${oneLine(message) || reason}`,
      };
    }
  }
  return undefined;
}

/** Why a pod, or a container of it, does not run yet. */
export function describeWait(pod: Pod): string {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (pod.spec?.nodeName) return containerProblem(pod)?.detail ?? "pulling images and starting containers";
  return scheduled?.reason === "Unschedulable"
    ? `no node fits: ${oneLine(scheduled.message)}`
    : "waiting for a node";
}

export function hasEnded({ status }: Pod): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}

/** When the deletion of a pod was asked for, in milliseconds since the epoch. Its grace period starts then. */
export function deletionRequestedAt({ metadata }: Pod): number | undefined {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = metadata;
  return deletionTimestamp ? Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1000 : undefined;
}
