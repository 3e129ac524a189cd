import type { Volume, VolumeMount } from "../../../../kube/objects.ts";
import type { ContainerSpec } from "../../api/container.ts";
import { annotations, entrypointName, paths } from "../../api/names.ts";
import { certificateKey, certificateName } from "../../runtimes/flux/certificate.ts";
import type { Plan } from "../plan.ts";
import { podSecurityContext } from "./pod-settings.ts";

const names = {
  scripts: "muster-scripts",
  /** The same scripts, with the certificate, which only the Flux container sees. */
  entrypoint: "muster-entrypoint",
  facts: "muster-facts",
  home: "flux-operator-home",
  tmp: "muster-tmp",
  munge: "muster-munge",
};

/** Kubernetes gives a Secret's files to root, so any other user needs `fsGroup`, or a mode that lets all read. */
function keyMode(plan: Plan): number {
  const pod = podSecurityContext(plan, plan.spec.containers);
  const user = plan.main.securityContext?.runAsUser ?? pod.runAsUser;
  return user === 0 || pod.fsGroup !== undefined ? 0o400 : 0o444;
}

/** Every volume that Muster may add. Those that no container mounts are left out of the pod. */
export function ownVolumes(plan: Plan): Volume[] {
  const configMap = { name: entrypointName(plan.name) };
  const secret = {
    name: certificateName(plan),
    items: [{ key: certificateKey, path: certificateKey, mode: keyMode(plan) }],
  };
  const fact = (path: string, annotation: string): { path: string; fieldRef: { fieldPath: string } } => ({
    path,
    fieldRef: { fieldPath: `metadata.annotations['${annotation}']` },
  });
  return [
    { name: plan.flux.container.name, emptyDir: {} },
    { name: names.scripts, configMap: { ...configMap, defaultMode: 0o555 } },
    { name: names.entrypoint, projected: { defaultMode: 0o555, sources: [{ configMap }, { secret }] } },
    {
      name: names.facts,
      downwardAPI: { items: [fact("lead-ip", annotations.leadIp), fact("size", annotations.size)] },
    },
    { name: names.home, emptyDir: {} },
    { name: names.tmp, emptyDir: {} },
    { name: names.munge, secret: { secretName: plan.flux.mungeSecret, defaultMode: keyMode(plan) } },
  ];
}

export function initMounts({ flux, base }: Plan): VolumeMount[] {
  return [
    { name: flux.container.name, mountPath: base },
    { name: names.scripts, mountPath: paths.entrypoint, readOnly: true },
  ];
}

export function ownMounts(plan: Plan, container: ContainerSpec): VolumeMount[] {
  const { flux, base, usesView, spec } = plan;
  const isMain = container === plan.main;
  const isWrapped = isMain || !container.noWrapEntrypoint;
  const scripts = isMain && spec.runtime === "flux" ? names.entrypoint : names.scripts;
  const mounts: [wanted: unknown, VolumeMount][] = [
    [true, { name: flux.container.name, mountPath: base }],
    [isWrapped, { name: scripts, mountPath: paths.entrypoint, readOnly: true }],
    [isWrapped, { name: names.home, mountPath: paths.home }],
    // A view is links into this exact path.
    [isWrapped && usesView, { name: flux.container.name, subPath: "software", mountPath: paths.software }],
    [isWrapped && container.securityContext?.readOnlyRootFilesystem, { name: names.tmp, mountPath: "/tmp" }],
    [isMain, { name: names.facts, mountPath: paths.podFacts, readOnly: true }],
    [
      isMain && flux.mungeSecret,
      { name: names.munge, subPath: "munge.key", mountPath: paths.munge, readOnly: true },
    ],
  ];
  return mounts.filter(([wanted]) => wanted).map(([, mount]) => mount);
}
