import { join } from "node:path";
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

/**
 * A script that hard-links each layer into containerd's content store, and then registers it. `ctr content
 * ingest` copies nothing when the blob is already there.
 */
const linkLayers = `mkdir -p "$2" && for layer in layers/*; do
  ln -f "$layer" "$2" && digest=\${layer##*/} &&
    ctr content ingest --expected-digest "sha256:$digest" --expected-size "$(stat -c %s "$layer")" "$digest" <"$layer" || exit
done`;

/** Imports the images in a folder that `writeOciLayout` made. */
export async function importOciLayout(state: State, folder: string): Promise<void> {
  await waitFor(state, "containerd", () =>
    withCtr(state, `test -S /proc/${state.keeper?.pid}/root${containerdSocket} && ctr version`),
  );
  const store = join(state.settings.folder, "lib/containerd/io.containerd.content.v1.content/blobs/sha256");
  const pipeline = `cd "$1" && ${linkLayers} && cd archive && tar -c -- * | ctr images import -`;
  const attempt = (): Promise<string> => withCtr(state, pipeline, folder, store);
  // The import is retried because containerd may garbage-collect a layer that no image refers to yet. It runs
  // one collection soon after it starts.
  await attempt().catch(attempt).catch(attempt);
}
