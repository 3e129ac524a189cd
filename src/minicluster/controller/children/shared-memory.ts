import type { Container, PodSpec } from "../../../kube/objects.ts";

const mount = { name: "muster-shm", mountPath: "/dev/shm" };

function hasOwn({ volumeMounts = [] }: Container): boolean {
  return volumeMounts.some(({ mountPath }) => ["/dev", "/dev/shm"].includes(mountPath.replace(/\/+$/, "")));
}

/**
 * Gives a pod's containers one /dev/shm that only the pod's memory limit bounds. The container runtime's has 64 MiB,
 * which MPI, NCCL and PyTorch's data loaders soon fill. A volume of the user's at that path, or the node's under
 * `hostIPC`, is left as it is.
 */
export function withSharedMemory(pod: PodSpec): PodSpec {
  if (pod.hostIPC || pod.containers.every(hasOwn)) return pod;
  const { volumes = [] } = pod;
  const isDeclared = volumes.some(({ name }) => name === mount.name);
  return {
    ...pod,
    containers: pod.containers.map((container) =>
      hasOwn(container)
        ? container
        : { ...container, volumeMounts: [...(container.volumeMounts ?? []), mount] },
    ),
    volumes: isDeclared ? volumes : [{ name: mount.name, emptyDir: { medium: "Memory" } }, ...volumes],
  };
}
