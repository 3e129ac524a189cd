import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../kube/errors.ts";
import { run } from "./commands.ts";
import type { Host } from "./layout.ts";
import { cached, withFileLock } from "./store.ts";

/** Runs apt-get with the host's sources, but with its state in `folder`, where nothing counts as installed. */
function runApt(host: Host, folder: string, args: string[], cwd?: string): Promise<string> {
  const options = [
    `Dir::State::Lists=${folder}/lists`,
    `Dir::State::status=${folder}/status`,
    `Dir::State::extended_states=${folder}/extended_states`,
    `Dir::Cache=${folder}/cache`,
    `Dir::Cache::pkgcache=${folder}/packages.bin`,
    "APT::Sandbox::User=root",
    "APT::Install-Recommends=false",
    // By default, `update` exits with 0 when a source cannot be reached.
    "APT::Update::Error-Mode=any",
    "Acquire::Languages=none",
    "Acquire::Retries=3",
  ].flatMap((option) => ["-o", option]);
  return run("apt-get", [...options, ...args], { env: host.env, cwd });
}

/** Fetches the package lists, unless all of them were fetched today. Resolves with apt's state folder. */
async function updateLists(host: Host): Promise<string> {
  // Mirrors drop old versions, so the lists are good for one day only.
  const folder = await cached(host, "apt", new Date().toDateString(), async (folder) => {
    await mkdir(join(folder, "lists/partial"), { recursive: true });
    await mkdir(join(folder, "cache/archives/partial"), { recursive: true });
    await writeFile(join(folder, "status"), "");
  });
  const complete = join(folder, "complete");
  await withFileLock(`${folder}.lock`, async () => {
    if (existsSync(complete)) return;
    try {
      await runApt(host, folder, ["update"]);
      await writeFile(complete, "");
    } catch (error) {
      // The boot can go on without a third-party source, but not without the distribution's own.
      await runApt(host, folder, ["--simulate", "install", "bash"]).catch(() => {
        throw error;
      });
      host.progress(
        `Could not fetch all of apt's package lists; they will be fetched again when next needed. ${messageOf(error)}`,
      );
    }
  });
  return folder;
}

/** Each boot updates the lists at most once, so that a source that is down delays it only once. */
const updates = new WeakMap<Host, Promise<string>>();

async function apt(host: Host, args: string[], cwd?: string): Promise<string> {
  const folder = updates.get(host) ?? updateLists(host);
  updates.set(host, folder);
  return runApt(host, await folder, args, cwd);
}

/** Lists these packages and everything that they depend on. */
export async function withDependencies(host: Host, packages: string[]): Promise<string[]> {
  const plan = await apt(host, ["--simulate", "install", ...packages]);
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
    await apt(host, ["download", ...packages], downloads);
    for (const file of await readdir(downloads)) {
      await run("bash", ["-o", "pipefail", "-c", extract, "extract", join(downloads, file), root]);
    }
  } finally {
    await rm(downloads, { recursive: true });
  }
}
