import { join } from "node:path";
import { run } from "./commands.ts";
import { containerdSocket } from "./layout.ts";
import { onNode, runOnNode } from "./nodes.ts";
import { waitFor } from "./readiness.ts";
import type { Machine } from "./settings.ts";
import type { State } from "./state.ts";
import { runAsRoot } from "./user-namespace.ts";

/** Runs a pipeline on the host, in which `ctr` addresses a node's containerd. */
function withCtr(state: State, node: Machine, pipeline: string, args: string[]): Promise<string> {
  const ctr = `ctr() { ${onNode(state, node).join(" ")} ctr -a ${containerdSocket} -n k8s.io "$@"; }`;
  const env = { ...state.settings.programs.nodeEnv, CONTAINERD_SNAPSHOTTER: state.settings.snapshotter };
  return run("bash", ["-o", "pipefail", "-c", `${ctr}; ${pipeline}`, "ctr", ...args], { env });
}

function containerdReady(state: State, node: Machine): Promise<void> {
  const check = ["sh", "-c", `test -S ${containerdSocket} && ctr version`];
  return waitFor(state, node, "containerd", () => runOnNode(state, node, check));
}

/** Imports a `docker save` or OCI archive, gzipped or not. Resolves with the names of its images. */
export async function importArchive(state: State, node: Machine, file: string): Promise<string[]> {
  const output = await withCtr(state, node, 'gzip -dcf -- "$1" | ctr images import -', [file]);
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
export async function importOciLayout(state: State, node: Machine, folder: string): Promise<void> {
  await containerdReady(state, node);
  const store = join(node.folder, "lib/containerd/io.containerd.content.v1.content/blobs/sha256");
  const pipeline = `cd "$1" && ${linkLayers} && cd archive && tar -c -- * | ctr images import -`;
  const attempt = (): Promise<string> => withCtr(state, node, pipeline, [folder, store]);
  // The import is retried because containerd may garbage-collect a layer that no image refers to yet. It runs
  // one collection soon after it starts.
  await attempt().catch(attempt).catch(attempt);
}

/**
 * Gives a node that has never run the images of a stopped one. Unpacked layers never change, so hard links
 * serve for them. Only containerd's databases are copied.
 */
export async function copyImages(from: Machine, to: Machine): Promise<void> {
  const script = `mkdir -p "$1" && cp -al containerd "$1" && cp --remove-destination --parents containerd/*/*.db "$1"`;
  await runAsRoot(["sh", "-c", script, "copy", join(to.folder, "lib")], { cwd: join(from.folder, "lib") });
}
