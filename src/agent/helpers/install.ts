import type { Container } from "../container.ts";
import { makeFolders, parentOf, removeTree, writeFile } from "../system/files.ts";
import { host } from "../system/host.ts";

/** A helper as one file that a launcher can run. Its path is the same in every pod, whatever the pod's architecture. */
export function helperPath({ stateFolder }: Container, name: string): string {
  return `${stateFolder}/bin/${name}`;
}

/** The file has only a `#!` line, so the kernel runs the helpers' script with the file's path, which names the helper. */
export function installHelper(
  container: Container,
  name: string,
  folder = "bin",
  script = "helper.js",
): string {
  const path = `${container.stateFolder}/${folder}/${name}`;
  makeFolders(parentOf(path));
  writeFile(path, `#!${container.helperArgs[0]} ${container.path(script)}\n`, 0o755);
  return path;
}

export const portGuardName = "port-guard.so";

export function installHelpers(container: Container): void {
  const folder = helperPath(container, "");
  removeTree(folder.slice(0, -1));
  for (const name of ["task", "watch", "ssh"]) installHelper(container, name);
  host.symlink(container.path(`port-guard-${container.machine}.so`), helperPath(container, portGuardName));
}
