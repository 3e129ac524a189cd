import type { ContainerStatus, Job, Pod } from "../../kube/objects.ts";
import { annotations, labels, podConditions } from "../api/names.ts";

function pick(map: Record<string, string> | undefined, keys: string[]): Record<string, string> {
  return Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => keys.includes(key)));
}

function trimContainer({
  name,
  containerID,
  image,
  imageID,
  ready,
  started,
  restartCount,
  state,
  lastState,
}: ContainerStatus): ContainerStatus {
  return { name, containerID, image, imageID, ready, started, restartCount, state, lastState };
}

/** A pod with only the fields that the controller reads, which keeps the cache small. */
export function trimPod({ metadata, spec, status = {} }: Pod): Pod {
  const { phase, reason, message, podIP, podIPs, conditions, containerStatuses, initContainerStatuses } =
    status;
  return {
    metadata: {
      ...metadata,
      labels: pick(metadata.labels, [labels.cluster, labels.index]),
      annotations: pick(metadata.annotations, [
        annotations.completionIndex,
        annotations.leadIp,
        annotations.size,
        annotations.earlierAttempts,
        annotations.deadline,
        annotations.entrypoint,
      ]),
    },
    spec: {
      nodeName: spec?.nodeName,
      containers: (spec?.containers ?? []).map(({ name, resources }) => ({
        name,
        resources: { limits: pick(resources?.limits, ["memory"]) },
      })),
    },
    status: {
      phase,
      reason,
      message,
      podIP,
      podIPs,
      conditions: conditions?.filter(({ type }) =>
        [
          "PodScheduled",
          "PodReadyToStartContainers",
          "Initialized",
          "Ready",
          "DisruptionTarget",
          ...Object.values(podConditions),
        ].includes(type),
      ),
      containerStatuses: containerStatuses?.map(trimContainer),
      initContainerStatuses: initContainerStatuses?.map(trimContainer),
    },
  };
}

/** A Job without the bulk of its template. */
export function trimJob(job: Job): Job {
  const { metadata, spec } = job.spec?.template ?? {};
  const template = {
    metadata: { annotations: metadata?.annotations },
    spec: {
      schedulerName: spec?.schedulerName,
      terminationGracePeriodSeconds: spec?.terminationGracePeriodSeconds,
      containers: [],
    },
  };
  return { ...job, spec: { ...job.spec, podFailurePolicy: undefined, template } };
}
