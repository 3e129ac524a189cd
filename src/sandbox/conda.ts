import { rmdir } from "node:fs/promises";
import { join } from "node:path";
import { findProgram, run } from "./commands.ts";
import type { Host } from "./layout.ts";
import { condaPrograms } from "./requirements.ts";

/** Installs conda-forge packages in an empty folder, optionally to be run from another path. */
export async function installConda(
  host: Host,
  folder: string,
  packages: string[],
  runsFrom?: string,
): Promise<void> {
  await rmdir(folder);
  const channel = ["--override-channels", "--channel", "conda-forge"];
  const relocation = runsFrom ? ["--relocate-prefix", runsFrom] : [];
  await run(
    findProgram(host.env, ...condaPrograms) ?? "micromamba",
    ["create", "--yes", "--quiet", "--prefix", folder, ...channel, ...relocation, ...packages],
    {
      env: {
        ...host.env,
        // Keeps downloads, and the list of environments, out of the user's own conda folders.
        CONDA_PKGS_DIRS: join(host.cache, "conda"),
        CONDA_REGISTER_ENVS: "false",
        MAMBA_REGISTER_ENVS: "false",
      },
    },
  );
}
