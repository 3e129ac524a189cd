import { cp, mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { awaitAll } from "../../controller/await-all.ts";
import { run } from "../commands.ts";
import { type Host, images } from "../layout.ts";
import { buildLayer, type Image, type Layer } from "./archive.ts";

const node = "/usr/local/bin/node";
const home = "/opt/muster";

/** The layer of the Node binary that runs this process, with its shared libraries. */
function nodeLayer(host: Host): Promise<Layer> {
  return buildLayer(host, "node", [process.execPath, process.version], async (root) => {
    const libraries = (await run("ldd", [process.execPath])).match(/\/\S+/g) ?? [];
    // The binary keeps its host path, because it may find its libraries relative to that path.
    for (const file of [process.execPath, ...libraries]) await run("install", ["-D", file, join(root, file)]);
    await mkdir(dirname(join(root, node)), { recursive: true });
    if (process.execPath !== node) await symlink(process.execPath, join(root, node));
  });
}

async function programLayer(host: Host): Promise<Layer> {
  const folder = fileURLToPath(new URL(".", import.meta.url));
  const names = (await readdir(folder)).filter((name) => /\.(c?js|json|cache)$/.test(name));
  // The bytecode differs from one build of the same program to the next.
  const sources = names.filter((name) => !name.endsWith(".cache"));
  const texts = await awaitAll(sources.map((name) => readFile(join(folder, name), "utf8")));
  return buildLayer(host, "operator", texts, async (root) => {
    for (const name of names) await cp(join(folder, name), join(root, home, "dist", name));
    await writeFile(join(root, home, "package.json"), JSON.stringify({ type: "module" }));
  });
}

/** Builds the operator's image without Docker. It has the Dockerfile's paths, user and entrypoint. */
export async function operatorImage(host: Host): Promise<Image> {
  return {
    name: images.operator,
    layers: await awaitAll([nodeLayer(host), programLayer(host)]),
    command: [node, `${home}/dist/muster.js`],
    isEntrypoint: true,
    user: "65532:65532",
  };
}
