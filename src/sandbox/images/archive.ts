import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { run } from "../commands.ts";
import type { Host } from "../layout.ts";
import { cached } from "../store.ts";

/** An uncompressed tar of files: compressing would only slow the import. */
export interface Layer {
  file: string;
  digest: string;
}

export interface Image {
  name: string;
  layers: Layer[];
  command: string[];
  env?: string[];
}

/** A layer of whatever `fill` puts under an empty root. */
export async function layer(
  host: Host,
  name: string,
  inputs: unknown,
  fill: (root: string) => Promise<void>,
): Promise<Layer> {
  const folder = await cached(host, `layer-${name}`, inputs, async (folder) => {
    const root = join(folder, "root");
    await mkdir(root);
    await fill(root);
    await run("tar", ["-c", "--numeric-owner", "-f", join(folder, "layer.tar"), "-C", root, "."]);
    await rm(root, { recursive: true });
    const hash = createHash("sha256");
    await pipeline(createReadStream(join(folder, "layer.tar")), hash);
    await writeFile(join(folder, "digest"), hash.digest("hex"));
  });
  return { file: join(folder, "layer.tar"), digest: await readFile(join(folder, "digest"), "utf8") };
}

/** Lays images out as `docker save` does. A tar of the folder is an archive that containerd imports. */
export function imageFolder(host: Host, images: Image[]): Promise<string> {
  return cached(host, "images", images, async (folder) => {
    const layers = new Map(images.flatMap((image) => image.layers).map(({ digest, file }) => [digest, file]));
    for (const [digest, file] of layers) await link(file, join(folder, `${digest}.tar`));
    const manifest = [];
    for (const [index, { name, layers, command, env }] of images.entries()) {
      const config = {
        architecture: process.arch === "x64" ? "amd64" : process.arch,
        os: "linux",
        config: { Cmd: command, Env: env },
        rootfs: { type: "layers", diff_ids: layers.map(({ digest }) => `sha256:${digest}`) },
      };
      await writeFile(join(folder, `${index}.json`), JSON.stringify(config));
      const files = layers.map(({ digest }) => `${digest}.tar`);
      manifest.push({ Config: `${index}.json`, RepoTags: [name], Layers: files });
    }
    await writeFile(join(folder, "manifest.json"), JSON.stringify(manifest));
  });
}
