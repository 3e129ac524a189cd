import { chmod, mkdir, readdir, rename, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../commands.ts";
import { installConda } from "../conda.ts";
import { unpack } from "../debian.ts";
import { type Host, images } from "../layout.ts";
import { buildLayer, type Image, type Layer } from "./archive.ts";
import { mpichPrefix, mpiLayer } from "./base.ts";

/** Images that have as little as a user's may: no bash, no Perl, no GNU tools, and another C library than the host's. */

/** BusyBox, which is linked statically, with a link for each of its programs. */
function busyboxLayer(host: Host): Promise<Layer> {
  return buildLayer(host, "busybox", [], async (root) => {
    await unpack(host, root, ["busybox-static"]);
    const names = (await run(join(root, "bin/busybox"), ["--list"])).split("\n");
    for (const name of names.filter((each) => each && each !== "busybox"))
      await symlink("busybox", join(root, "bin", name));
    await mkdir(join(root, "tmp"));
    await chmod(join(root, "tmp"), 0o1777);
  });
}

function staticBashLayer(host: Host): Promise<Layer> {
  return buildLayer(host, "static-bash", [], async (root) => {
    await unpack(host, root, ["bash-static"]);
    await rename(join(root, "bin/bash-static"), join(root, "bin/bash"));
  });
}

/** Stands in for Alpine, with or without bash: musl is its only shared library. */
export async function busyboxImage(host: Host, name: "busybox" | "busybox-bash"): Promise<Image> {
  const musl = await buildLayer(host, "musl", [], (root) => unpack(host, root, ["musl"]));
  const bash = name === "busybox-bash" ? [await staticBashLayer(host)] : [];
  const layers = [await busyboxLayer(host), musl, ...bash];
  return { name: images[name], layers, command: ["sh"], env: ["PATH=/usr/bin"] };
}

const oldGlibc = "2.17";
const coreutilsPrefix = "/opt/coreutils";

/** The libraries of conda-forge's sysroot, in the place of a system's own, and core utilities that are linked to them. */
function oldGlibcLayer(host: Host): Promise<Layer> {
  const [platform, machine] = process.arch === "x64" ? ["64", "x86_64"] : ["aarch64", "aarch64"];
  const packages = [`sysroot_linux-${platform}=${oldGlibc}`, "coreutils"];
  return buildLayer(host, "old-glibc", packages, async (root) => {
    host.progress("Building the old-glibc image");
    const prefix = join(root, coreutilsPrefix);
    await mkdir(prefix, { recursive: true });
    // The solver would otherwise choose builds for the host's glibc.
    await installConda({ ...host, env: { ...host.env, CONDA_OVERRIDE_GLIBC: oldGlibc } }, prefix, packages);
    const sysroot = join(prefix, `${machine}-conda-linux-gnu/sysroot`);
    await mkdir(join(root, "usr"));
    await rename(join(sysroot, "lib64"), join(root, "usr/lib64"));
    // On arm64, programs look for the dynamic loader in /lib.
    await mkdir(join(root, "usr/lib"));
    for (const name of (await readdir(join(root, "usr/lib64"))).filter((each) => each.startsWith("ld-linux")))
      await symlink(`../lib64/${name}`, join(root, "usr/lib", name));
    for (const name of (await readdir(prefix)).filter((each) => !["bin", "lib"].includes(each)))
      await rm(join(prefix, name), { recursive: true });
  });
}

/** Stands in for CentOS 7. It has MPICH's launcher, but the MPI programs of that layer need a newer glibc. */
export async function oldGlibcImage(host: Host): Promise<Image> {
  return {
    name: images["old-glibc"],
    layers: [await mpiLayer(host), await busyboxLayer(host), await oldGlibcLayer(host)],
    command: ["sh"],
    env: [`PATH=${coreutilsPrefix}/bin:/usr/bin:${mpichPrefix}/bin`],
  };
}
