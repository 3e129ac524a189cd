import { createHash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";

import type { Host } from "../layout.ts";
import { cached } from "../store.ts";
import { runAsRoot } from "../user-namespace.ts";

/** An image layer. Its tar file is not compressed, because that would only slow the import. */
export interface Layer {
  file: string;
  digest: string;
}

export interface Image {
  name: string;
  layers: Layer[];
  command: string[];
  env?: string[];
  user?: string;
  /**
   * Whether `command` is the image's ENTRYPOINT, to which a pod's `args` are added. Otherwise it is the CMD.
   */
  isEntrypoint?: boolean;
}

/** Builds a layer from the files that `fill` puts in an empty root folder, or finds it in the cache. */
export async function buildLayer(
  host: Host,
  name: string,
  inputs: unknown,
  fill: (root: string) => Promise<void>,
): Promise<Layer> {
  const folder = await cached(host, `layer-${name}`, inputs, async (folder) => {
    const root = join(folder, "root");
    await mkdir(root);
    await fill(root);
    await runAsRoot(["tar", "-c", "--numeric-owner", "-f", join(folder, "layer.tar"), "-C", root, "."]);
    await rm(root, { recursive: true });
    const hash = createHash("sha256");
    await pipeline(createReadStream(join(folder, "layer.tar")), hash);
    await writeFile(join(folder, "digest"), hash.digest("hex"));
  });
  return { file: join(folder, "layer.tar"), digest: await readFile(join(folder, "digest"), "utf8") };
}

const oci = "application/vnd.oci.image";

/**
 * Writes an OCI image layout to `archive/`, but puts the layers in `layers/`, named by digest. Hard-linking
 * layers into containerd's store is much faster than streaming them in the archive.
 */
export function writeOciLayout(host: Host, images: Image[]): Promise<string> {
  return cached(host, "oci", images, async (folder) => {
    const blobs = join(folder, "archive/blobs/sha256");
    for (const path of [blobs, join(folder, "layers")]) await mkdir(path, { recursive: true });
    const addBlob = async (type: string, content: object): Promise<object> => {
      const text = JSON.stringify(content);
      const digest = createHash("sha256").update(text).digest("hex");
      await writeFile(join(blobs, digest), text);
      return {
        mediaType: `${oci}.${type}.v1+json`,
        digest: `sha256:${digest}`,
        size: Buffer.byteLength(text),
      };
    };
    const files = new Map(images.flatMap((image) => image.layers).map(({ digest, file }) => [digest, file]));
    for (const [digest, file] of files) await link(file, join(folder, "layers", digest));
    const manifests = [];
    for (const { name, layers, command, env, user, isEntrypoint } of images) {
      const tars = layers.map(({ digest, file }) => ({
        mediaType: `${oci}.layer.v1.tar`,
        digest: `sha256:${digest}`,
        size: statSync(file).size,
      }));
      const config = await addBlob("config", {
        architecture: process.arch === "x64" ? "amd64" : process.arch,
        os: "linux",
        config: { [isEntrypoint ? "Entrypoint" : "Cmd"]: command, Env: env, User: user },
        rootfs: { type: "layers", diff_ids: tars.map(({ digest }) => digest) },
      });
      const manifest = await addBlob("manifest", { schemaVersion: 2, config, layers: tars });
      manifests.push({ ...manifest, annotations: { "io.containerd.image.name": name } });
    }
    await writeFile(join(folder, "archive/index.json"), JSON.stringify({ schemaVersion: 2, manifests }));
    await writeFile(join(folder, "archive/oci-layout"), JSON.stringify({ imageLayoutVersion: "1.0.0" }));
  });
}
