import * as z from "zod";
import type { Volume } from "../kube/objects.ts";
import { emptyOr, offByDefault, quantityPattern, text, textMap } from "./fields.ts";
import { isOn, isSet, withRules } from "./rules.ts";

const fields = z.strictObject({
  path: emptyOr(/^\/[^:]*$/, "an absolute path with no colon", 1024).describe(
    "Where to mount it. An `emptyDir` without one mounts at `/dev/shm`.",
  ),
  readOnly: offByDefault("Mounts it read-only."),
  csiDriver: text("Source: an inline CSI volume from this driver."),
  csiDriverAttributes: textMap("The CSI driver's attributes."),
  secretName: text("Source: this Secret."),
  emptyDir: offByDefault("Source: an empty directory."),
  emptyDirMedium: text("`memory` for tmpfs, or another medium that Kubernetes knows."),
  emptyDirSizeLimit: emptyOr(quantityPattern, "a quantity, such as 4Gi", 64).describe(
    "The directory's size limit.",
  ),
  hostPath: text("Source: this file or directory of the node."),
  configMapName: text("Source: this ConfigMap."),
  items: textMap("The keys to mount from the ConfigMap or Secret, each with its file name."),
  claimName: text("Source: this PersistentVolumeClaim."),
});

export type VolumeSpec = z.output<typeof fields>;

/** The fields that give a volume its source. If several are set, the first in this list is used. */
export const volumeSources = [
  "csiDriver",
  "secretName",
  "emptyDir",
  "hostPath",
  "configMapName",
  "claimName",
] as const;

export const volume = withRules(fields, [
  {
    field: "path",
    message: "path is required, unless the volume is an emptyDir",
    cel: `${isSet("self", "path")} || ${isOn("self", "emptyDir")}`,
    holds: ({ path, emptyDir }) => !!path || emptyDir,
  },
]);

export const volumes = z
  .record(z.string(), volume)
  .refine((map) => Object.keys(map).length <= 64, "must have at most 64 entries")
  .meta({ maxProperties: 64 })
  .optional();

/** The source of a Kubernetes volume, if this one names any. */
export function sourceOf(volume: VolumeSpec): Omit<Volume, "name"> | undefined {
  const { csiDriver, secretName, hostPath, configMapName, claimName, emptyDirMedium: medium } = volume;
  const items = volume.items && Object.entries(volume.items).map(([key, path]) => ({ key, path }));
  if (csiDriver)
    return {
      csi: { driver: csiDriver, volumeAttributes: volume.csiDriverAttributes, readOnly: volume.readOnly },
    };
  if (secretName) return { secret: { secretName, items } };
  if (volume.emptyDir) {
    const sizeLimit = volume.emptyDirSizeLimit || undefined;
    return {
      emptyDir: { medium: medium?.toLowerCase() === "memory" ? "Memory" : medium || undefined, sizeLimit },
    };
  }
  if (hostPath) return { hostPath: { path: hostPath } };
  if (configMapName) return { configMap: { name: configMapName, items } };
  return claimName ? { persistentVolumeClaim: { claimName } } : undefined;
}
