import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Host, images } from "../layout.ts";
import { buildLayer, type Image } from "./archive.ts";
import { baseLayer, mpichVariables, mpiLayer } from "./base.ts";
import script from "./entrypoint.sh";

/** The MPICH image with an ENTRYPOINT, without which MPICH is not on the PATH. */
export async function entrypointImage(host: Host): Promise<Image> {
  const layer = await buildLayer(host, "entrypoint", script, (root) =>
    writeFile(join(root, "entrypoint.sh"), script, { mode: 0o755 }),
  );
  return {
    name: images.entrypoint,
    layers: [await baseLayer(host), await mpiLayer(host), layer],
    command: ["/entrypoint.sh"],
    isEntrypoint: true,
    env: ["PATH=/usr/local/bin:/usr/bin", ...mpichVariables],
  };
}
