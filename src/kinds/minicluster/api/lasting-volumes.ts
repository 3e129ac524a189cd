import { posix } from "node:path";
import { type ContainerSpec, sourcedVolumes, volumesOf } from "./container.ts";
import type { Spec } from "./spec.ts";

/** Whether what a container writes at this path is on one of its volumes that outlasts the pod. */
export function isOnLastingVolume(spec: Spec, container: ContainerSpec, path: string): boolean {
  const sourced = sourcedVolumes(spec);
  const absolute = posix.resolve("/", container.workingDir ?? "", path);
  return volumesOf(container).some(([key, { path: mountPath }]) => {
    const source = sourced.get(key);
    const isLasting = source ? source.claimName || source.hostPath : spec.volumes?.[key];
    return isLasting && mountPath && `${absolute}/`.startsWith(posix.join(mountPath, "/"));
  });
}
