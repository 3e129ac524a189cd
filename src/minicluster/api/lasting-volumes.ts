import { posix } from "node:path";
import { type ContainerSpec, sourcedVolumes, volumesOf } from "./container.ts";
import type { Spec } from "./spec.ts";

/** Whether what the main container writes at this path is on one of its volumes that outlasts the pod. A host path is not one `isForAllNodes`. */
export function isOnLastingVolume(
  spec: Spec,
  container: ContainerSpec,
  path: string,
  isForAllNodes = false,
): boolean {
  const sourced = sourcedVolumes(spec);
  const absolute = posix.resolve("/", container.workingDir ?? "", path);
  const isBelow = (mountPath: string | undefined): boolean =>
    !!mountPath && `${absolute}/`.startsWith(posix.join(mountPath, "/"));
  const isOnOwn = volumesOf(container).some(([key, { path: mountPath }]) => {
    const source = sourced.get(key);
    return (
      (source?.claimName || (!isForAllNodes && (source ? source.hostPath : spec.volumes?.[key]))) &&
      isBelow(mountPath)
    );
  });
  // In `podTemplate`, the entry for the main container is the one that neither adds a container nor names a sidecar.
  const { volumes = [], containers = [] } = spec.podTemplate?.spec ?? {};
  const lasting = new Set(
    volumes
      .filter((each) => each.persistentVolumeClaim ?? each.nfs ?? (!isForAllNodes && each.hostPath))
      .map(({ name }) => name),
  );
  const mounts = containers
    .filter(
      ({ name, image }) =>
        !image && !spec.containers.some((other) => other !== container && other.name === name),
    )
    .flatMap(({ volumeMounts = [] }) => volumeMounts);
  return isOnOwn || mounts.some(({ name, mountPath }) => lasting.has(name) && isBelow(mountPath));
}

export function hasLastingWorkingDir(spec: Spec, main: ContainerSpec): boolean {
  return !!main.workingDir && isOnLastingVolume(spec, main, main.workingDir);
}
