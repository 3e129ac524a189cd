import { isDeepStrictEqual } from "node:util";
import type { Container, Volume } from "../../../kube/objects.ts";
import type { Job, Replica, Templates } from "./job.ts";

/** Gives the pods the volumes of both templates. */

/** The API server would find this only in the Job, where the mount has another place. */
export function checkMounts(job: Job, { pod, podPath }: Replica): void {
  const mounts = (["initContainers", "containers"] as const).flatMap((list) =>
    (pod[list] ?? []).flatMap(({ volumeMounts = [] }, index) =>
      volumeMounts.map(({ name }, at) => ({
        name,
        path: [...podPath, list, index, "volumeMounts", at, "name"],
      })),
    ),
  );
  for (const { name, path } of mounts)
    if (!pod.volumes?.some((volume) => volume.name === name))
      job.refuse(path, "is not among the pod's volumes");
}

function withVolumesRenamed(container: Container, names: Map<string, string>): Container {
  const rename = <T extends { name: string }>(each: T): T => ({
    ...each,
    name: names.get(each.name) ?? each.name,
  });
  const { volumeMounts, volumeDevices } = container;
  return {
    ...container,
    ...(volumeMounts && { volumeMounts: volumeMounts.map(rename) }),
    ...(volumeDevices && { volumeDevices: volumeDevices.map(rename) }),
  };
}

/** What the head is to call a volume of its own: as the other template calls the same volume, and never as it calls another. */
function nameFor({ name, ...source }: Volume, { base, head }: Templates): string {
  const { volumes = [] } = base.pod;
  const pathsIn = ({ main }: Replica, volume: string): string[] =>
    (main.volumeMounts ?? []).flatMap((mount) => (mount.name === volume ? mount.mountPath : []));
  // Two empty folders are the same volume only by their name or their path.
  const same = volumes.find(
    ({ name: other, ...otherSource }) =>
      isDeepStrictEqual(source, otherSource) &&
      (other === name || pathsIn(base, other).some((path) => pathsIn(head!, name).includes(path))),
  );
  return (
    same?.name ??
    (volumes.some((other) => other.name === name) ? `${name}-${head!.role.toLowerCase()}` : name)
  );
}

/** The templates, with the head's volumes so named that a name means one volume in both. */
export function withDistinctVolumes(templates: Templates): Templates {
  const { head } = templates;
  if (!head?.pod.volumes) return templates;
  const names = new Map(head.pod.volumes.map((volume) => [volume.name, nameFor(volume, templates)]));
  const rename = (container: Container): Container => withVolumesRenamed(container, names);
  const containers = head.pod.containers.map(rename);
  const pod = {
    ...head.pod,
    containers,
    initContainers: head.pod.initContainers?.map(rename),
    volumes: head.pod.volumes.map((volume) => ({ ...volume, name: names.get(volume.name)! })),
  };
  return { ...templates, head: { ...head, pod, main: containers[head.pod.containers.indexOf(head.main)]! } };
}

export function joinVolumes(job: Job, { base, head }: Templates): Volume[] {
  const { volumes = [] } = base.pod;
  const claimOf = (volume: Volume): string | undefined => volume.persistentVolumeClaim?.claimName;
  const added = (head?.pod.volumes ?? []).filter((volume, index) => {
    if (claimOf(volume) && !volumes.some((other) => claimOf(other) === claimOf(volume)))
      job.warn(
        [...head!.podPath, "volumes", index],
        `is mounted in every pod, so the claim ${claimOf(volume)} must allow that`,
      );
    return !volumes.some(({ name }) => name === volume.name);
  });
  return [...volumes, ...added];
}
