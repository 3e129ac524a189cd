import { run } from "./commands.ts";
import { containerdSocket } from "./layout.ts";
import { waitFor } from "./readiness.ts";
import type { State } from "./state.ts";

/** Runs a pipeline in which `ctr` addresses the sandbox's containerd. */
function withCtr({ keeper, settings }: State, pipeline: string, ...args: string[]): Promise<string> {
  const ctr = `ctr() { nsenter --target ${keeper?.pid} --mount ctr -a ${containerdSocket} -n k8s.io "$@"; }`;
  const env = { ...settings.programs.nodeEnv, CONTAINERD_SNAPSHOTTER: settings.snapshotter };
  return run("bash", ["-o", "pipefail", "-c", `${ctr}; ${pipeline}`, "ctr", ...args], { env });
}

/** Imports a `docker save` or OCI archive, gzipped or not. Resolves with the names of its images. */
export async function importArchive(state: State, file: string): Promise<string[]> {
  const output = await withCtr(state, 'gzip -dcf -- "$1" | ctr images import -', file);
  return [...output.matchAll(/^unpacking (\S+)/gm)].flatMap(([, name]) => name ?? []);
}

/** Imports a folder that is laid out as such an archive. */
export async function importFolder(state: State, folder: string): Promise<void> {
  await waitFor(state, "containerd", () =>
    withCtr(state, `test -S /proc/${state.keeper?.pid}/root${containerdSocket} && ctr version`),
  );
  await withCtr(state, 'cd "$1" && tar -c -- * | ctr images import -', folder);
}
