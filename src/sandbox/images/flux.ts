import { existsSync } from "node:fs";
import { mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { messageOf } from "../../kube/errors.ts";
import { run } from "../commands.ts";
import { canRelocate, installIfPublished } from "../conda.ts";
import { unpack, withDependencies } from "../debian.ts";
import type { Host } from "../layout.ts";
import { cached } from "../store.ts";
import { buildLayer, type Layer } from "./archive.ts";
import { basePackages } from "./base.ts";

/** A flux-core install. Its paths are compiled in, so images hold it at `prefix`. */
export interface FluxInstall {
  folder: string;
  prefix: string;
  /** A text that changes when any file of the install changes. */
  fingerprint: string;
}

const defaultPrefix = "/opt/software/flux";
const interpreters = ["python3", "python3-cffi", "python3-yaml", "python3-ply", "lua5.1", "lua-posix"];

/**
 * The folder of conda-forge's Flux, which is empty if the channel has none. Either answer is kept for a week,
 * so that asking does not slow every boot. A failure is not an answer: it is reported and is not kept.
 */
async function fromConda(host: Host): Promise<string | undefined> {
  if (!canRelocate(host)) return undefined;
  const name = "flux-core";
  const week = Math.floor(Date.now() / (7 * 86_400_000));
  try {
    return await cached(host, "flux", [name, week], (folder) =>
      installIfPublished(host, folder, name, defaultPrefix),
    );
  } catch (error) {
    host.progress(`Could not get Flux from conda-forge; the next boot will try again. ${messageOf(error)}`);
    return undefined;
  }
}

/**
 * Finds Flux at `MUSTER_FLUX_PREFIX` if that is set. Otherwise it tries conda-forge, then the default prefix.
 */
export async function findFlux(host: Host): Promise<FluxInstall | undefined> {
  const prefix = resolve(host.fluxPrefix ?? defaultPrefix);
  const folders = host.fluxPrefix === undefined ? [await fromConda(host), prefix] : [prefix];
  const folder = folders.find((candidate) => candidate && existsSync(join(candidate, "bin/flux")));
  if (!folder) return undefined;
  return {
    folder,
    prefix,
    fingerprint: await run("find", [`${folder}/`, "-type", "f", "-printf", "%p %s %T@"]),
  };
}

/** The packages that own the system libraries against which this Flux is linked. */
async function libraryPackages({ folder }: FluxInstall): Promise<string[]> {
  const script = `find "$1/" -type f \\( -executable -o -name "*.so*" \\) -exec ldd {} + 2>/dev/null || true`;
  const linked = await run("sh", ["-c", script, "sh", folder]);
  const paths = [...linked.matchAll(/=> (\/\S+)/g)].flatMap(([, path]) => path ?? []);
  const outside = new Set(paths.filter((path) => !path.startsWith(folder)));
  // dpkg may have recorded a library under /lib or under /usr/lib, so the pattern matches both.
  const patterns = [...outside].map((path) => `*${path.replace(/^\/usr/, "")}`);
  if (patterns.length === 0) return [];
  // Exit code 1 means that some library belongs to no package. Any other failure must not end up in a layer.
  const owners = await run("sh", ["-c", 'dpkg-query --search "$@" || [ $? = 1 ]', "sh", ...patterns]);
  return [
    ...new Set([...owners.matchAll(/^([a-z0-9][^:\s]+)(?::\w+)?: /gm)].flatMap(([, name]) => name ?? [])),
  ];
}

/** The layer of what Flux needs in an application's image: its shared libraries, Python and Lua. */
export function fluxDependenciesLayer(host: Host, flux: FluxInstall): Promise<Layer> {
  return buildLayer(host, "flux-dependencies", [flux, interpreters, basePackages], async (root) => {
    host.progress(`Building the Flux images from ${flux.folder}`);
    const present = await withDependencies(host, basePackages);
    const wanted = await withDependencies(host, [...interpreters, ...(await libraryPackages(flux))]);
    const missing = wanted.filter((name) => !present.includes(name));
    await unpack(host, root, missing);
    await symlink("lua5.1", join(root, "usr/bin/lua"));
    // Without bytecode, every Flux command would compile Python's standard library again in every pod. Flux
    // still works then, so a failure here is ignored.
    await run("/usr/bin/python3", [
      "-m",
      "compileall",
      "-q",
      "-s",
      root,
      "-p",
      "/",
      join(root, "usr/lib"),
    ]).catch(() => undefined);
  });
}

export function fluxLayer(host: Host, flux: FluxInstall): Promise<Layer> {
  return buildLayer(host, "flux", flux, async (root) => {
    await mkdir(dirname(join(root, flux.prefix)), { recursive: true });
    await run("cp", ["-a", `${flux.folder}/.`, join(root, flux.prefix)]);
  });
}

/**
 * The layer of a Spack view, laid out as in the Flux Operator's images: real folders that hold symbolic links
 * into /opt/software.
 */
export function viewLayer(host: Host, flux: FluxInstall): Promise<Layer> {
  return buildLayer(host, "view", flux, async (root) => {
    const view = "/opt/views/._view/sandbox";
    await mkdir(join(root, view), { recursive: true });
    for (const entry of await readdir(flux.folder, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name).slice(flux.folder.length);
      await mkdir(dirname(join(root, view, path)), { recursive: true });
      if (!entry.isDirectory()) await symlink(join(flux.prefix, path), join(root, view, path));
    }
    await writeFile(join(root, view, ".spack-view"), "");
    await symlink(view, join(root, "opt/views/view"));
    await symlink("/opt/views/view", join(root, "opt/view"));
  });
}
