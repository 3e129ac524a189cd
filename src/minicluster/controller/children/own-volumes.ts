import type { Volume, VolumeMount } from "../../../kube/objects.ts";
import { type Annotation, fileNames } from "../../../protocol/settings.ts";
import type { ContainerSpec } from "../../api/container.ts";
import { annotations, entrypointName, paths } from "../../api/names.ts";
import type { PodChanges } from "../../runtimes/runtime.ts";
import type { Plan } from "../plan.ts";
import { agentConfigMapName, agentParts } from "./agent.ts";
import { podSecurityContext } from "./pod-settings.ts";
import { specFileMounts } from "./user-files.ts";

const names = {
  /** This volume has the agent, its settings and the user's texts. */
  scripts: "muster-scripts",
  /** This volume has the same files and the key of the links. Only the main container mounts it. */
  entrypoint: "muster-entrypoint",
  /** This volume shows the pod's annotations as files, through the downward API. */
  facts: "muster-facts",
  /** This volume has the agent's socket and working files. It is in memory, so a full disk cannot hide a result. */
  state: "muster-state",
  home: "flux-operator-home",
  tmp: "muster-tmp",
};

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

/** Every volume that Muster may add. Those that no container mounts are left out of the pod. */
export function ownVolumes(plan: Plan, { secretFile, volumes = [] }: PodChanges): Volume[] {
  const sources = [entrypointName(plan.name), ...agentParts.map(agentConfigMapName)].map((name) => ({
    configMap: { name },
  }));
  const secret = secretFile && {
    name: secretFile.secretName,
    items: [{ key: secretFile.key, path: fileNames.key, mode: secretMode(plan) }],
  };
  const annotationFile = (
    path: Annotation,
    annotation: string,
  ): { path: string; fieldRef: { fieldPath: string } } => ({
    path,
    fieldRef: { fieldPath: `metadata.annotations['${annotation}']` },
  });
  return [
    { name: sharedMount(plan).name, emptyDir: {} },
    { name: names.scripts, projected: { defaultMode: 0o555, sources } },
    { name: names.entrypoint, projected: { defaultMode: 0o555, sources: [...sources, { secret }] } },
    {
      name: names.facts,
      downwardAPI: {
        items: [
          annotationFile("lead-ip", annotations.leadIp),
          annotationFile("size", annotations.size),
          annotationFile("earlier-attempts", annotations.earlierAttempts),
          annotationFile("deadline", annotations.deadline),
          annotationFile("workload", annotations.workload),
        ],
      },
    },
    { name: names.state, emptyDir: { medium: "Memory" } },
    { name: names.home, emptyDir: {} },
    { name: names.tmp, emptyDir: {} },
    ...volumes,
  ];
}

function sharedMount({ runtime, spec }: Plan): VolumeMount {
  return runtime.sharedVolume(spec);
}

/** The mounts with which a runtime's init container can run the agent and fill the shared volume. */
export function initMounts(plan: Plan): VolumeMount[] {
  return [sharedMount(plan), { name: names.scripts, mountPath: paths.entrypoint, readOnly: true }];
}

/** The mounts that Muster adds to one of the user's containers. */
export function ownMounts(plan: Plan, changes: PodChanges, container: ContainerSpec): VolumeMount[] {
  const isMain = container === plan.main;
  if (!isMain && container.noWrapEntrypoint) return [sharedMount(plan)];
  const scripts = isMain && changes.secretFile ? names.entrypoint : names.scripts;
  return [
    sharedMount(plan),
    { name: scripts, mountPath: paths.entrypoint, readOnly: true },
    ...(isMain ? [{ name: names.state, mountPath: `${plan.sharedPath}/muster` }] : []),
    { name: names.home, mountPath: paths.home },
    ...(changes.mounts?.(container) ?? []),
    ...(container.securityContext?.readOnlyRootFilesystem ? [{ name: names.tmp, mountPath: "/tmp" }] : []),
    ...(isMain ? [{ name: names.facts, mountPath: paths.podFacts, readOnly: true }] : []),
    ...(isMain ? specFileMounts(plan.spec, scripts) : []),
  ];
}
