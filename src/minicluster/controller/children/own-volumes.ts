import { agentConfigMapName, agentParts } from "../../../delivery/names.ts";
import type { Volume, VolumeMount } from "../../../kube/objects.ts";
import { type Annotation, fileNames } from "../../../protocol/settings.ts";
import { objectNameOf, secretKey } from "../../../workspace/api/names.ts";
import type { ContainerSpec } from "../../api/container.ts";
import { annotations, entrypointName, paths, scriptsVolume } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { secretMode } from "../../plan/security.ts";
import type { PodChanges } from "../../runtimes/runtime.ts";
import { specFileMounts } from "./user-files.ts";

const names = {
  scripts: scriptsVolume,
  /** This volume has the same files as the first, and the keys of the links and of the workspace. Only the main container mounts it. */
  entrypoint: "muster-entrypoint",
  /** This volume shows the pod's annotations as files, through the downward API. */
  facts: "muster-facts",
  /** This volume has the agent's socket and working files. It is in memory, so a full disk cannot hide a result. */
  state: "muster-state",
  home: "flux-operator-home",
  tmp: "muster-tmp",
};

/** Every volume that Muster may add. Those that no container mounts are left out of the pod. */
export function ownVolumes(plan: Plan, { secretFile, volumes = [] }: PodChanges): Volume[] {
  const sources = [entrypointName(plan.name), ...agentParts.map(agentConfigMapName)].map((name) => ({
    configMap: { name },
  }));
  const secretAt = (
    path: string,
    name: string,
    key: string,
  ): { secret: { name: string; items: { key: string; path: string; mode: number }[] } } => ({
    secret: { name, items: [{ key, path, mode: secretMode(plan) }] },
  });
  const secrets = [
    ...(secretFile ? [secretAt(fileNames.key, secretFile.secretName, secretFile.key)] : []),
    ...(plan.workspace
      ? [secretAt(fileNames.workspaceKey, objectNameOf(plan.workspace.request.name), secretKey)]
      : []),
  ];
  const annotationFile = (
    path: Annotation,
    annotation: string,
  ): { path: string; fieldRef: { fieldPath: string } } => ({
    path,
    fieldRef: { fieldPath: `metadata.annotations['${annotation}']` },
  });
  return [
    { name: plan.sharedVolume.name, emptyDir: {} },
    { name: names.scripts, projected: { defaultMode: 0o555, sources } },
    { name: names.entrypoint, projected: { defaultMode: 0o555, sources: [...sources, ...secrets] } },
    {
      name: names.facts,
      downwardAPI: {
        items: [
          annotationFile("lead-ip", annotations.leadIp),
          annotationFile("size", annotations.size),
          annotationFile("earlier-attempts", annotations.earlierAttempts),
          annotationFile("deadline", annotations.deadline),
          annotationFile("workload", annotations.workload),
          ...(plan.workspace ? [annotationFile("workspace-address", annotations.workspaceAddress)] : []),
        ],
      },
    },
    { name: names.state, emptyDir: { medium: "Memory" } },
    { name: names.home, emptyDir: {} },
    { name: names.tmp, emptyDir: {} },
    ...volumes,
  ];
}

/** The mounts that Muster adds to one of the user's containers. */
export function ownMounts(plan: Plan, changes: PodChanges, container: ContainerSpec): VolumeMount[] {
  const isMain = container === plan.main;
  if (!isMain && container.noWrapEntrypoint) return [plan.sharedVolume];
  const scripts = isMain && (changes.secretFile ?? plan.workspace) ? names.entrypoint : names.scripts;
  return [
    plan.sharedVolume,
    { name: scripts, mountPath: paths.entrypoint, readOnly: true },
    ...(isMain ? [{ name: names.state, mountPath: `${plan.sharedPath}/muster` }] : []),
    { name: names.home, mountPath: paths.home },
    ...(changes.mounts?.(container) ?? []),
    ...(container.securityContext?.readOnlyRootFilesystem ? [{ name: names.tmp, mountPath: "/tmp" }] : []),
    ...(isMain ? [{ name: names.facts, mountPath: paths.podFacts, readOnly: true }] : []),
    ...(isMain ? specFileMounts(plan.spec, scripts) : []),
    ...Object.entries((isMain && changes.mountedFiles) || {}).map(([mountPath, subPath]) => ({
      name: scripts,
      subPath,
      mountPath,
      readOnly: true,
    })),
  ];
}
