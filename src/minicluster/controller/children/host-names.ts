import type { Container } from "../../../kube/objects.ts";
import { baseContainer } from "../../plan/container.ts";
import { resourcesOf } from "../../plan/limits.ts";
import { merge } from "../../plan/merge.ts";
import type { Plan } from "../../plan/plan.ts";
import { loginPath } from "../../runtimes/login-path.ts";
import type { PodChanges } from "../../runtimes/runtime.ts";

/** What the pods need for `network.hostNames`. */

const copyName = "muster-hosts";

/** It needs nothing of the image but `sh`. */
const copyScript = `while IFS= read -r line || [ "$line" ]; do printf '%s\\n' "$line"; done </etc/hosts >"$0"`;

function cpuAndMemory(amounts: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(amounts).filter(([name]) => name === "cpu" || name === "memory"));
}

/**
 * Only root may write the kubelet's hosts file, so this init container makes a copy that belongs to the job's user. It has
 * the main container's CPU and memory, so that it changes neither what the pod asks for nor its class of service.
 */
function hostsCopier(plan: Plan): Container {
  const override = plan.spec.podTemplate?.spec?.containers?.find(({ name }) => name === plan.name);
  const { image, imagePullPolicy, securityContext } = merge(baseContainer(plan.main), override ?? {});
  const { limits, requests } = resourcesOf(plan);
  return {
    name: copyName,
    image,
    imagePullPolicy,
    securityContext,
    command: ["/bin/sh", "-c", copyScript, `${plan.sharedPath}/${copyName}`],
    resources: { limits: cpuAndMemory(limits), requests: cpuAndMemory(requests) },
    volumeMounts: [plan.sharedVolume],
  };
}

/** Adds to a runtime's changes what the spec's host names need, if it has any. */
export function withHostNames(plan: Plan, changes: PodChanges): PodChanges {
  if (!plan.spec.network?.hostNames) return changes;
  const hosts = { name: plan.sharedVolume.name, subPath: copyName, mountPath: "/etc/hosts" };
  return {
    ...changes,
    initContainers: [...(changes.initContainers ?? []), hostsCopier(plan)],
    mounts: (container) => [
      ...(changes.mounts?.(container) ?? []),
      ...(container === plan.main ? [hosts] : []),
    ],
    mountedFiles: { ...changes.mountedFiles, ...loginPath.mountedFiles },
  };
}
