import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Volume, VolumeMount } from "../../../kube/objects.ts";
import { dnsLabel } from "../../../schema/fields.ts";
import { sourceOf, type VolumeSpec } from "../../../schema/volume.ts";
import { type ContainerSpec, sourcedVolumes, volumesOf } from "../../api/container.ts";
import type { Plan } from "../../plan/plan.ts";

type Source = Omit<Volume, "name">;

/**
 * The source for a volume that names none. It is that of a volume with the same key in another container, or else the
 * host path in `spec.volumes`, or else an empty directory.
 */
function sharedSource({ spec }: Plan, key: string, sourced: VolumeSpec | undefined): Source {
  const source = sourced && sourceOf(sourced);
  const host = spec.volumes?.[key];
  return source || (host ? { hostPath: { path: host.path } } : { emptyDir: {} });
}

/**
 * The user's volumes for one pod, and each container's mounts. A container inherits the mounts of those
 * before it, except where it has the same key or path. A key that Kubernetes would refuse, or that is taken
 * by another source, gets a generated name.
 */
export function userVolumes(
  plan: Plan,
  containers: ContainerSpec[],
  reserved: string[] = [],
): { volumes: Volume[]; mounts: VolumeMount[][] } {
  const sourced = sourcedVolumes(plan.spec);
  const sources = new Map<string, Source>();
  const nameFor = (key: string, source: Source): string => {
    const isFree = !reserved.includes(key) && isDeepStrictEqual(sources.get(key) ?? source, source);
    if (isFree && key.length <= 63 && dnsLabel.test(key)) return key;
    return `volume-${createHash("sha256")
      .update(JSON.stringify([key, source]))
      .digest("hex")
      .slice(0, 12)}`;
  };
  let inherited: { key: string; mount: VolumeMount }[] = [];
  const mounts = containers.map((container) => {
    const own = volumesOf(container).map(([key, volume]) => {
      const source = sourceOf(volume) ?? sharedSource(plan, key, sourced.get(key));
      const name = nameFor(key, source);
      sources.set(name, source);
      return {
        key,
        mount: { name, mountPath: volume.path || "/dev/shm", readOnly: volume.readOnly || undefined },
      };
    });
    const kept = inherited.filter(
      (old) => !own.some(({ key, mount }) => key === old.key || mount.mountPath === old.mount.mountPath),
    );
    inherited = [...kept, ...own];
    return inherited.map(({ mount }) => mount);
  });
  return { volumes: [...sources].map(([name, source]) => ({ name, ...source })), mounts };
}
