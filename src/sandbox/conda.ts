import { mkdir, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { findProgram, ProgramError, run } from "./commands.ts";
import type { Host } from "./layout.ts";
import { condaPrograms } from "./requirements.ts";

/** Only mamba and micromamba can install packages for another path than their folder's. conda cannot. */
export function canRelocate(host: Host): boolean {
  return findProgram(host.env, "micromamba", "mamba") !== undefined;
}

/** Installs conda-forge packages in an empty folder. `runsFrom` is the path that the folder will be moved to. */
export async function installConda(
  host: Host,
  folder: string,
  packages: string[],
  runsFrom?: string,
): Promise<void> {
  await rmdir(folder);
  const channel = ["--override-channels", "--channel", "conda-forge"];
  const relocation = runsFrom ? ["--relocate-prefix", runsFrom] : [];
  // `--quiet` is left out, because micromamba then prints nothing at all when it fails.
  await run(
    findProgram(host.env, ...condaPrograms) ?? "micromamba",
    ["create", "--yes", "--prefix", folder, ...channel, ...relocation, ...packages],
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

/** Whether an install failed because mamba found no package of this name. */
function isReportedMissing(error: unknown, name: string): boolean {
  const report = new RegExp(`─ ${name}( [=* ]*)? does not exist`);
  return error instanceof ProgramError && report.test(error.output);
}

/**
 * Installs one package as `installConda` does, but leaves the folder empty if the channel has no such package.
 * Any other failure is thrown.
 */
export async function installIfPublished(
  host: Host,
  folder: string,
  name: string,
  runsFrom: string,
): Promise<void> {
  // When micromamba cannot fetch this platform's index, it says that the packages do not exist. Asking also
  // for a package that every platform has tells that failure from a true answer.
  const control = "openssl";
  try {
    await installConda(host, folder, [name, control], runsFrom);
  } catch (error) {
    if (!isReportedMissing(error, name) || isReportedMissing(error, control)) throw error;
    await mkdir(folder, { recursive: true });
  }
}
