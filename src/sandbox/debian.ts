import { mkdir, mkdtemp, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "./commands.ts";
import type { Host } from "./layout.ts";
import { cached } from "./store.ts";

/** apt with the host's sources but a state of its own, in which nothing is installed. */
async function aptOptions(host: Host): Promise<string[]> {
  const optionsFor = (folder: string): string[] =>
    [
      `Dir::State::Lists=${folder}/lists`,
      `Dir::State::status=${folder}/status`,
      `Dir::State::extended_states=${folder}/extended_states`,
      `Dir::Cache=${folder}/cache`,
      `Dir::Cache::pkgcache=${folder}/packages.bin`,
      "APT::Sandbox::User=root",
      "APT::Install-Recommends=false",
      "Acquire::Languages=none",
      "Acquire::Retries=3",
    ].flatMap((option) => ["-o", option]);
  // Mirrors drop old versions, so the lists are good for the day.
  const today = new Date().toDateString();
  const folder = await cached(host, "apt", today, async (folder) => {
    await mkdir(join(folder, "lists/partial"), { recursive: true });
    await mkdir(join(folder, "cache/archives/partial"), { recursive: true });
    await writeFile(join(folder, "status"), "");
    const options = optionsFor(folder);
    await run("apt-get", [...options, "update"]).catch(() => undefined);
    // An unreachable third-party source is harmless, so long as the distribution's own answered.
    await run("apt-get", [...options, "--simulate", "install", "bash"]);
  });
  return optionsFor(folder);
}

/** The packages with all that they depend on. */
export async function closure(host: Host, packages: string[]): Promise<string[]> {
  const plan = await run("apt-get", [...(await aptOptions(host)), "--simulate", "install", ...packages]);
  return [...plan.matchAll(/^Inst (\S+)/gm)].flatMap(([, name]) => name ?? []);
}

/** Unpacks exactly these packages under `root`, with a merged /usr. No maintainer script runs. */
export async function unpack(host: Host, root: string, packages: string[]): Promise<void> {
  for (const name of ["bin", "sbin", "lib", "lib64"]) {
    await mkdir(join(root, "usr", name), { recursive: true });
    await symlink(`usr/${name}`, join(root, name));
  }
  const downloads = await mkdtemp(`${root}.debs-`);
  const excluded = ["doc", "man", "info", "locale"].map((name) => `--exclude=./usr/share/${name}`).join(" ");
  const extract = `dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink ${excluded} -C "$2"`;
  try {
    await run("apt-get", [...(await aptOptions(host)), "download", ...packages], { cwd: downloads });
    for (const file of await readdir(downloads)) {
      await run("bash", ["-o", "pipefail", "-c", extract, "extract", join(downloads, file), root]);
    }
  } finally {
    await rm(downloads, { recursive: true });
  }
}
