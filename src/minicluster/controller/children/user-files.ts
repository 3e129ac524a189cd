import { quote } from "shlex";
import type { VolumeMount } from "../../../kube/objects.ts";
import { type ContainerSpec, hasExactWork } from "../../api/container.ts";
import { textBytesOf } from "../../api/script-size.ts";
import type { Spec } from "../../api/spec.ts";
import { scriptsOf } from "../../pod/scripts.ts";
import type { Plan } from "../plan.ts";

/** The entries of the entrypoint ConfigMap that carry users' text unchanged: `args`, `rawScript` and `files`. */

type Files = Record<string, string>;

/** A container's raw script, and a file that makes its program and arguments the shell's own. `exact.sh` reads that. */
export function exactWorkFiles(container: ContainerSpec, position: number): Files {
  if (!hasExactWork(container)) return {};
  const { args = [], commands: { rawScript } = {} } = container;
  const name = `raw-script.${position}`;
  const script = rawScript
    ? [...(rawScript.startsWith("#!") ? [] : ["/bin/bash"]), `"$muster_files/${name}"`]
    : [];
  return {
    [`words.${position}`]: `set -- ${[...script, ...args.map(quote)].join(" ")}\n`,
    ...(rawScript ? { [name]: rawScript } : {}),
  };
}

function entriesOf({ files = {} }: Spec): { key: string; path: string; text: string }[] {
  return Object.entries(files)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, text], index) => ({ key: `file.${index}`, path, text }));
}

/**
 * The texts of `spec.files`, and the patterns of `transfer.download`. Each text that has a relative path comes with that
 * path, for `inputs.sh` to copy it there.
 */
export function specFiles(spec: Spec): Files {
  const entries = entriesOf(spec).flatMap(({ key, path, text }) => [
    [key, text],
    ...(path.startsWith("/") ? [] : [[`${key}.path`, path]]),
  ]);
  const patterns = spec.transfer?.download?.map(quote).join(" ");
  if (patterns) entries.push(["download-patterns", `patterns=(${patterns})\n`]);
  return Object.fromEntries(entries) as Files;
}

/** A file with an absolute path is mounted there, since the user may not be able to write to that folder. */
export function specFileMounts(spec: Spec, volume: string): VolumeMount[] {
  return entriesOf(spec)
    .filter(({ path }) => path.startsWith("/"))
    .map(({ key, path }) => ({ name: volume, subPath: key, mountPath: path, readOnly: true }));
}

/**
 * Whether `inputs.sh` runs, and chooses the working directory. It makes a missing one as the container's user, where
 * the container runtime would make it as root.
 */
export function placesInputs({ spec, main }: Plan): boolean {
  return !!(spec.files ?? spec.transfer) || hasExactWork(main);
}

/** With more of the user's text than this, Muster's scripts might not fit beside it. */
const sharedConfigMapBytes = 800 * 1024;

/** The name of the ConfigMap that holds Muster's scripts, if they need one of their own. */
export function scriptsConfigMapName({ name, spec, runtime }: Plan): string | undefined {
  return textBytesOf(spec) > sharedConfigMapBytes
    ? `${name}-scripts-${scriptsOf(runtime).digest}`
    : undefined;
}
