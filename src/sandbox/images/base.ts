import { chmod, mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../commands.ts";
import { installConda } from "../conda.ts";
import { unpack, withDependencies } from "../debian.ts";
import type { Host } from "../layout.ts";
import { runAsRoot } from "../user-namespace.ts";
import { buildLayer, type Layer } from "./archive.ts";
import mpiHello from "./mpi-hello.c";
import mpiSteps from "./mpi-steps.c";

export const basePackages = [
  "bash",
  "dash",
  "coreutils",
  "findutils",
  "grep",
  "sed",
  "mawk",
  "procps",
  "hostname",
  "perl-base",
  "tar",
  "time",
];

export const mpichPrefix = "/opt/mpich";

/** MPICH is told to use TCP, the only network between pods, whose tasks all share this machine's few cores. */
export const mpichVariables = ["MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp"];

export const mpiPrograms = { "mpi-hello": mpiHello, "mpi-steps": mpiSteps };

const etc = {
  passwd: "root:x:0:0::/root:/bin/bash\nuser:x:1000:1000::/tmp:/bin/bash\n",
  group: "root:x:0:\nuser:x:1000:\n",
  "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
};

export function pauseLayer(host: Host): Promise<Layer> {
  return buildLayer(host, "pause", [], (root) => unpack(host, root, ["busybox-static"]));
}

export function baseLayer(host: Host): Promise<Layer> {
  return buildLayer(host, "base", [basePackages, etc], async (root) => {
    host.progress("Building the base image");
    await unpack(host, root, await withDependencies(host, basePackages));
    for (const folder of ["etc", "root", "tmp"]) await mkdir(join(root, folder), { recursive: true });
    await chmod(join(root, "tmp"), 0o1777);
    await symlink("mawk", join(root, "usr/bin/awk"));
    for (const [name, text] of Object.entries(etc)) await writeFile(join(root, "etc", name), text);
  });
}

/** Compiles the MPI programs in a temporary chroot, so that the host needs no compiler. */
export async function compilePrograms(host: Host, root: string, mpiPrefix: string): Promise<void> {
  const builder = `${root}.builder`;
  await unpack(host, builder, await withDependencies(host, ["gcc", "libc6-dev"]));
  await mkdir(join(builder, "tmp"), { recursive: true });
  await run("cp", ["-al", join(root, "opt"), builder]);
  const lib = `${mpiPrefix}/lib`;
  const flags = [`-I${mpiPrefix}/include`, `-L${lib}`, `-Wl,-rpath,${lib}`, "-lmpi"];
  const env = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" };
  for (const [name, source] of Object.entries(mpiPrograms)) {
    await writeFile(join(builder, `${name}.c`), source);
    await runAsRoot(["chroot", builder, "gcc", "-O2", "-o", `/${name}`, `/${name}.c`, ...flags], { env });
    await run("install", ["-D", join(builder, name), join(root, "usr/local/bin", name)]);
  }
  await rm(builder, { recursive: true });
}

export function mpiLayer(host: Host): Promise<Layer> {
  // MPICH comes from conda-forge, because Debian's 4.0 can spin for ever when it uses UCX over TCP.
  const packages = ["mpich=5"];
  return buildLayer(host, "mpi", [packages, mpiPrograms], async (root) => {
    host.progress("Building the MPICH image");
    const prefix = join(root, mpichPrefix);
    await mkdir(prefix, { recursive: true });
    await installConda(host, prefix, packages);
    await compilePrograms(host, root, mpichPrefix);
    for (const unused of ["include", "share", "conda-meta"]) {
      await rm(join(prefix, unused), { recursive: true, force: true });
    }
    await run("find", [prefix, "-name", "*.a", "-delete"]);
  });
}
