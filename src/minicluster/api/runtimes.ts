import { isOn, type Rule } from "../../schema/rules.ts";
import type { ContainerSpec, SecurityContext } from "./container.ts";
import { type FluxSpec, fluxOf } from "./flux.ts";

/** A part of the spec that only some runtimes support. */
export type Feature =
  | "flux"
  | "slurm"
  | "archive"
  | "launcherFlags"
  | "minSize"
  | "maxSize"
  | "batch"
  | "launcher"
  | "resize"
  | "network.hostNames"
  | "logging.zeromq";

/** The fields of a spec that a runtime's traits depend on. */
interface Fields {
  size: number;
  tasks: number;
  interactive: boolean;
  flux?: FluxSpec;
  containers: ContainerSpec[];
}

/** What the API promises of a runtime. What the operator and the agent do for it is in the runtime's own folder. */
export interface RuntimeTraits {
  /** A sentence that describes the runtime in the field reference, where it follows the runtime's name. */
  summary: string;
  /** The optional features that the runtime supports. A spec that uses any other is refused, with the field named. */
  honours: readonly Feature[];
  /** More validation rules, which apply only to the MiniClusters that choose this runtime. */
  rules: Rule<Fields>[];
  /** The volume that the containers of a pod share. */
  sharedVolume(spec: Fields): { name: string; mountPath: string };
  /** The security context of the runtime's init containers. The groups that it names apply to the whole pod. */
  securityContext?(spec: Fields): SecurityContext | undefined;
  /** The address of the lead, if the lead is in another cluster and all of this MiniCluster's pods are its workers. */
  remoteLead?(spec: Fields): string | undefined;
  /** The words to put before a command that `muster shell` or a Call runs in a pod, to connect it to the runtime. */
  execPrefix?(sharedPath: string): string[];
}

/**
 * A script that connects a command to the pod's broker and runs it. It leaves the view's libraries out of
 * `LD_LIBRARY_PATH`, because the image's own programs may not work with them.
 */
const connectScript = [
  'if [[ -e $0 ]]; then libraries=$LD_LIBRARY_PATH; source "$0"; LD_LIBRARY_PATH=$libraries',
  "export FLUX_URI=$fluxsocket; fi",
  'exec "$@"',
].join("; ");

const flux: RuntimeTraits = {
  summary: "runs the work in a Flux instance.",
  honours: ["flux", "archive", "minSize", "maxSize", "batch", "launcher", "resize", "logging.zeromq"],
  rules: [],
  sharedVolume: (spec) => {
    const { name, mountPath } = fluxOf(spec).container;
    return { name, mountPath: mountPath.replace(/\/+$/, "") };
  },
  securityContext: (spec) => spec.flux?.container.securityContext,
  remoteLead: (spec) => spec.flux?.bursting?.leadBroker?.address || undefined,
  execPrefix: (sharedPath) => ["/bin/bash", "-c", connectScript, `${sharedPath}/flux-view.sh`],
};

const plain: RuntimeTraits = {
  summary: "runs the command in every pod, with no launcher.",
  honours: ["network.hostNames"],
  rules: [
    {
      field: "tasks",
      message: "tasks must be at least size, or unset for one per pod",
      cel: "self.tasks <= 1 || self.tasks >= self.size",
      holds: ({ tasks, size }) => tasks <= 1 || tasks >= size,
    },
  ],
  // Users' pod templates refer to the volume by this name under every runtime.
  sharedVolume: () => ({ name: "flux-view", mountPath: "/mnt/muster" }),
};

const torch: RuntimeTraits = {
  ...plain,
  summary: "does the same, with the variables that PyTorch and `torchrun` need to form one group.",
  honours: ["launcher", "network.hostNames"],
};

const openmpi: RuntimeTraits = {
  ...plain,
  summary: "runs Open MPI's `mpirun` from the image.",
  honours: ["launcher", "launcherFlags", "network.hostNames"],
};

const mpich: RuntimeTraits = {
  ...openmpi,
  summary: "runs the `mpiexec` of MPICH or Intel MPI from the image.",
  rules: [
    {
      field: "tasks",
      message: "tasks must be at least size, or 0 for one per pod",
      cel: "self.tasks == 0 || self.tasks >= self.size",
      holds: ({ tasks, size }) => tasks === 0 || tasks >= size,
    },
  ],
};

const slurm: RuntimeTraits = {
  ...plain,
  summary: "runs a Slurm job script once, with `srun` and Slurm's variables.",
  honours: ["launcher", "slurm"],
  rules: [
    ...plain.rules,
    {
      field: "containers",
      message: "the script runs once, so set launcher: true",
      cel: `self.interactive || self.containers.exists(c, ${isOn("c", "launcher")})`,
      holds: ({ interactive, containers }) => interactive || containers.some(({ launcher }) => launcher),
    },
  ],
};

/** Every runtime, by its value of `spec.runtime`. */
export const runtimeTraits = { flux, mpich, openmpi, torch, plain, slurm };

export type RuntimeName = keyof typeof runtimeTraits;

export const runtimeNames = Object.keys(runtimeTraits) as [RuntimeName, ...RuntimeName[]];
