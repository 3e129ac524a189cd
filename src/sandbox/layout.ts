import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The sandbox cannot do what was asked. The message names the cause and the remedy. */
export class SandboxError extends Error {}

/** What the sandbox takes from its caller's environment. */
export interface Host {
  /**
   * The folder that holds the programs and images that all sandboxes share, and the state of each sandbox.
   */
  cache: string;
  kubernetesVersion: string;
  fluxPrefix?: string;
  env: NodeJS.ProcessEnv;
  /** Shows the user a line of progress, or a warning. */
  progress: (message: string) => void;
}

export function hostFrom(env: NodeJS.ProcessEnv, progress: Host["progress"]): Host {
  return {
    cache: resolve(env.MUSTER_CACHE ?? join(env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "muster")),
    kubernetesVersion: env.MUSTER_KUBERNETES_VERSION ?? "1.34",
    fluxPrefix: env.MUSTER_FLUX_PREFIX,
    env,
    progress,
  };
}

export function stateFolder(host: Host, name: string): string {
  if (!/^[a-z0-9][a-z0-9-]{0,39}$/.test(name)) {
    throw new SandboxError(
      `"${name}" is no sandbox name: use up to 40 lower-case letters, digits and dashes`,
    );
  }
  return join(host.cache, "sandboxes", name);
}

export const containerdSocket = "/run/containerd/containerd.sock";

export const images = {
  pause: "localhost/muster/pause:dev",
  mpi: "localhost/muster/mpi:dev",
  flux: "localhost/muster/flux:dev",
  view: "localhost/muster/flux-view:dev",
  app: "localhost/muster/flux-app:dev",
  openmpi: "localhost/muster/openmpi:dev",
  openmpi4: "localhost/muster/openmpi4:dev",
  intelmpi: "localhost/muster/intelmpi:dev",
  lammps: "localhost/muster/lammps:dev",
  torch: "localhost/muster/torch:dev",
  redis: "localhost/muster/redis:dev",
  busybox: "localhost/muster/busybox:dev",
  "busybox-bash": "localhost/muster/busybox-bash:dev",
  "old-glibc": "localhost/muster/old-glibc:dev",
  entrypoint: "localhost/muster/entrypoint:dev",
  infinispan: "localhost/muster/infinispan:dev",
  operator: "localhost/muster/operator:dev",
};

/** The images that `sandbox up --with` builds. */
export const extraImageNames = [
  "openmpi",
  "openmpi4",
  "intelmpi",
  "lammps",
  "torch",
  "redis",
  "busybox",
  "busybox-bash",
  "old-glibc",
  "entrypoint",
] as const;

export type ExtraImageName = (typeof extraImageNames)[number];
