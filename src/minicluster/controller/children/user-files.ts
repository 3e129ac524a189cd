import type { VolumeMount } from "../../../kube/objects.ts";
import { fileNames } from "../../../protocol/settings.ts";
import { type ContainerSpec, hasExactWork } from "../../api/container.ts";
import type { Spec } from "../../api/spec.ts";

/** The entries of the entrypoint ConfigMap that carry users' text unchanged: `args`, `rawScript` and `files`. */

type Files = Record<string, string>;

export function exactWorkFiles(container: ContainerSpec, position: number): Files {
  if (!hasExactWork(container)) return {};
  const { args = [], commands: { rawScript } = {} } = container;
  return {
    [fileNames.args(position)]: JSON.stringify(args),
    ...(rawScript ? { [fileNames.rawScript(position)]: rawScript } : {}),
  };
}

/** The entries of `spec.files`, in a fixed order. */
export function specFileEntries({ files = {} }: Spec): { key: string; path: string; text: string }[] {
  return Object.entries(files)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, text], index) => ({ key: fileNames.specFile(index), path, text }));
}

/** A file with an absolute path is mounted there, since the user may not be able to write to that folder. */
export function specFileMounts(spec: Spec, volume: string): VolumeMount[] {
  return specFileEntries(spec)
    .filter(({ path }) => path.startsWith("/"))
    .map(({ key, path }) => ({ name: volume, subPath: key, mountPath: path, readOnly: true }));
}
