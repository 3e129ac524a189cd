import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../commands.ts";
import { canRelocate, installConda } from "../conda.ts";
import { type ExtraImageName, type Host, images, SandboxError } from "../layout.ts";
import { buildLayer, type Image } from "./archive.ts";
import { baseLayer, compilePrograms, mpiPrograms } from "./base.ts";
import { entrypointImage } from "./entrypoint.ts";
import { busyboxImage, oldGlibcImage } from "./minimal.ts";

interface Recipe {
  packages: string[];
  /** Whether the image gets `mpi-hello` and `mpi-steps`, built with its own MPI. */
  hasPrograms?: boolean;
  env?: string[];
}

const prefix = "/opt/conda";

// A sandbox has no fast network, and more tasks than cores.
const openMpiEnv = ["OMPI_MCA_pml=ob1", "OMPI_MCA_btl=^openib,ofi,uct", "OMPI_MCA_mpi_yield_when_idle=1"];

const recipes = {
  openmpi: { packages: ["openmpi=5"], hasPrograms: true, env: openMpiEnv },
  openmpi4: { packages: ["openmpi=4.1"], hasPrograms: true, env: openMpiEnv },
  intelmpi: {
    packages: ["impi_rt"],
    env: [`I_MPI_ROOT=${prefix}`, `FI_PROVIDER_PATH=${prefix}/lib`, "FI_PROVIDER=tcp"],
  },
  lammps: { packages: ["lammps=*=cpu_*_mpi_openmpi_*"], env: openMpiEnv },
  // The generic build is a quarter of the size of the one with MKL.
  torch: { packages: ["pytorch=*=cpu_generic_*", "numpy", "accelerate", "uv"] },
  // Redis refuses to start in a locale whose files the image lacks.
  redis: { packages: ["redis-server"], env: ["LC_ALL=C"] },
} satisfies Record<string, Recipe>;

/** Builds an image that has the base image's programs and an environment from conda-forge. */
async function condaImage(host: Host, name: keyof typeof recipes): Promise<Image> {
  const { packages, hasPrograms, env = [] }: Recipe = recipes[name];
  if (!canRelocate(host))
    throw new SandboxError(`the ${name} image needs micromamba or mamba; conda cannot build it`);
  const layer = await buildLayer(host, name, [packages, hasPrograms && mpiPrograms], async (root) => {
    host.progress(`Building the ${name} image`);
    const folder = join(root, prefix);
    await mkdir(folder, { recursive: true });
    await installConda(host, folder, packages, prefix);
    if (hasPrograms) await compilePrograms(host, root, prefix);
    for (const unused of ["include", "conda-meta", "share/doc", "share/man"])
      await rm(join(folder, unused), { recursive: true, force: true });
    await run("find", [folder, "-name", "*.a", "-delete"]);
  });
  return {
    name: images[name],
    layers: [await baseLayer(host), layer],
    command: ["bash"],
    env: [`PATH=/usr/local/bin:/usr/sbin:/usr/bin:${prefix}/bin`, "LANG=C.UTF-8", ...env],
  };
}

/** Builds one of the images of `sandbox up --with`, or finds it in the cache. */
export function extraImage(host: Host, name: ExtraImageName): Promise<Image> {
  switch (name) {
    case "busybox":
    case "busybox-bash":
      return busyboxImage(host, name);
    case "old-glibc":
      return oldGlibcImage(host);
    case "entrypoint":
      return entrypointImage(host);
    default:
      return condaImage(host, name);
  }
}
