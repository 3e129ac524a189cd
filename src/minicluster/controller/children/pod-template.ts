import type { Container, PodSpec, PodTemplate } from "../../../kube/objects.ts";
import {
  longestProbeSeconds,
  probeFailureThreshold,
  probePath,
  probePeriodSeconds,
} from "../../../protocol/notice.ts";
import type { ContainerSpec } from "../../api/container.ts";
import { annotations, labels, paths } from "../../api/names.ts";
import { baseContainer } from "../../plan/container.ts";
import { merge } from "../../plan/merge.ts";
import type { Plan } from "../../plan/plan.ts";
import { runtimeOf } from "../../runtimes/index.ts";
import { portsOf } from "../../runtimes/network.ts";
import { podGroupMembership } from "./gang.ts";
import { withHostNames } from "./host-names.ts";
import { withEntrypointGuards } from "./image-entrypoint.ts";
import { meshAnnotations } from "./mesh.ts";
import { podAnnotations, podLabels } from "./metadata.ts";
import { ownMounts, ownVolumes } from "./own-volumes.ts";
import { placement, podSettings, withNodeLossTolerations } from "./pod-settings.ts";
import { milliRequestsOf } from "./requests.ts";
import { choosesWorkingDir } from "./settings.ts";
import { withSharedMemory } from "./shared-memory.ts";
import { userVolumes } from "./volumes.ts";

/** The part of the pod's grace period that is left, after the tasks' own time, for their last output and the report. */
const usualShutdownSeconds = 15;
/** A pod that may have a workspace has this much more, in which to store its files. */
const storeSeconds = 120;

/** The variables that tell the main container's agent where it runs. */
const placeVariables = Object.entries({
  MUSTER_POD_NAME: "metadata.name",
  MUSTER_POD_IP: "status.podIP",
  MUSTER_POD_IPS: "status.podIPs",
  MUSTER_NODE_NAME: "spec.nodeName",
}).map(([name, fieldPath]) => ({ name, valueFrom: { fieldRef: { fieldPath } } }));

/** A container's variables, and the UID with which its agent checks that the ConfigMap is its owner's. */
function envWithOwner(
  { cluster: { metadata } }: Plan,
  container: ContainerSpec,
): NonNullable<Container["env"]> {
  const owner = metadata.uid ? [{ name: "MUSTER_OWNER", value: metadata.uid }] : [];
  return [...(baseContainer(container).env ?? []), ...owner];
}

function mainFields(plan: Plan): Partial<Container> {
  const { name, main, mainIndex, spec } = plan;
  const requests = { ...spec.pod?.resources, ...main.resources?.requests } as Record<string, string>;
  const script = `${paths.entrypoint}/wait-${mainIndex}.sh`;
  return {
    name,
    // An ENTRYPOINT gets a single word, which means the same to one that runs its arguments and to `bash -c`.
    ...(main.useEntrypoint ? { args: [script] } : { command: ["/bin/sh", script] }),
    ...(choosesWorkingDir(plan) && { workingDir: undefined }),
    env: [...envWithOwner(plan, main), ...placeVariables],
    // The work has no terminal, as in a bare pod. The container runtime also reads a pipe much faster.
    stdin: undefined,
    tty: undefined,
    resources: Object.keys(requests).length > 0 ? { ...main.resources, requests } : main.resources,
    readinessProbe: {
      httpGet: { port: portsOf(plan).probe, path: probePath(plan.cluster.metadata.uid) },
      periodSeconds: probePeriodSeconds,
      timeoutSeconds: longestProbeSeconds + 30,
      failureThreshold: probeFailureThreshold,
    },
  };
}

/** The CPU that a pod requests, with what `spec.podTemplate` changes. It is unset if the pod states none. */
function milliCpuOf({ spec }: Plan, containers: Container[]): number | undefined {
  return milliRequestsOf(merge({ containers }, spec.podTemplate?.spec ?? {})).cpu;
}

function generatedSpec(plan: Plan): PodSpec {
  const { spec, mainIndex } = plan;
  const changes = withHostNames(plan, runtimeOf(plan).podChanges?.(plan) ?? {});
  const own = ownVolumes(plan, changes);
  const user = userVolumes(
    plan,
    spec.containers,
    own.map(({ name }) => name),
  );
  const containers = spec.containers.map((container, position) => {
    const theirs = user.mounts[position] ?? [];
    const ours = ownMounts(plan, changes, container).filter(
      (mount) => !theirs.some(({ mountPath }) => mountPath === mount.mountPath),
    );
    const wrapper = container.noWrapEntrypoint
      ? {}
      : {
          command: ["/bin/sh", `${paths.entrypoint}/start-${position}.sh`],
          env: envWithOwner(plan, container),
        };
    return {
      ...baseContainer(container),
      volumeMounts: [...ours, ...theirs],
      ...(position === mainIndex ? mainFields(plan) : wrapper),
    };
  });
  const init = changes.initContainers ?? [];
  const mounted = new Set(
    [...init, ...containers].flatMap(({ volumeMounts = [] }) => volumeMounts).map(({ name }) => name),
  );
  const settings = podSettings(plan, spec.containers, [changes.imagePullSecret]);
  const hostNetwork = spec.podTemplate?.spec?.hostNetwork ?? spec.pod?.hostNetwork;
  return {
    ...settings,
    hostNetwork,
    dnsPolicy: settings.dnsPolicy ?? (hostNetwork ? "ClusterFirstWithHostNet" : undefined),
    ...(changes.searchDomain && { dnsConfig: { searches: [changes.searchDomain] } }),
    schedulerName: settings.schedulerName ?? podGroupMembership(plan).schedulerName,
    affinity: { ...settings.affinity, ...placement(plan, hostNetwork, milliCpuOf(plan, containers)) },
    terminationGracePeriodSeconds:
      plan.graceSeconds +
      (changes.shutdownSeconds ?? usualShutdownSeconds) +
      (plan.workspace ? storeSeconds : 0),
    initContainers: init,
    containers,
    volumes: [...own.filter(({ name }) => mounted.has(name)), ...user.volumes],
  };
}

/**
 * Turns every container but the main one into a native sidecar, which the kubelet stops when the main container ends.
 * An ordinary sidecar would keep its pod, and so the Job, from ever ending.
 */
function withNativeSidecars(name: string, pod: PodSpec): PodSpec {
  const sidecars = pod.containers.filter((container) => container.name !== name);
  return {
    ...pod,
    restartPolicy: "Never",
    initContainers: [
      ...(pod.initContainers ?? []),
      ...sidecars.map((sidecar) => ({ ...sidecar, restartPolicy: "Always" })),
    ],
    containers: pod.containers
      .filter((container) => container.name === name)
      .map((main) => ({ ...main, terminationMessagePath: undefined })),
  };
}

/** The template of the Job's pods, with `spec.podTemplate` merged over what Muster generates. */
export function podTemplate(plan: Plan): PodTemplate {
  const { pod, podTemplate: override } = plan.spec;
  const gang = podGroupMembership(plan);
  const spec = withNativeSidecars(
    plan.name,
    withSharedMemory(merge(generatedSpec(plan), override?.spec ?? {})),
  );
  return {
    metadata: {
      labels: {
        ...pod?.labels,
        ...gang.labels,
        ...override?.metadata?.labels,
        ...podLabels(plan),
        // Nothing of Muster's selects by this label, and users' own affinities often do.
        ...(override?.metadata?.labels?.app !== undefined && { app: override.metadata.labels.app }),
        [labels.autoscaler]: plan.name,
      },
      annotations: {
        "kubectl.kubernetes.io/default-container": plan.name,
        ...meshAnnotations(plan),
        ...podAnnotations(plan),
        ...gang.annotations,
        ...override?.metadata?.annotations,
        ...(plan.main.useEntrypoint && { [annotations.entrypoint]: "true" }),
      },
    },
    spec: {
      ...spec,
      containers: spec.containers.map((main) => withEntrypointGuards(plan, main)),
      tolerations: withNodeLossTolerations(plan, spec.tolerations),
    },
  };
}
