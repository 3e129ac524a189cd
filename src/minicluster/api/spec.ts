import * as z from "zod";
import {
  emptyOr,
  flag,
  int32,
  int64,
  labelMap,
  matching,
  offByDefault,
  text,
  textMap,
} from "../../schema/fields.ts";
import { workspaceName } from "../../workspace/api/spec.ts";
import { after } from "./after.ts";
import { container, service } from "./container.ts";
import { files, stdin, transfer } from "./files.ts";
import { flux } from "./flux.ts";
import { hostNames } from "./host-names.ts";
import { maximumSize } from "./names.ts";
import { pod, podTemplate } from "./pod.ts";
import { runtimeNames, runtimeTraits } from "./runtimes.ts";
import { slurm } from "./slurm.ts";

const logging = z.strictObject({
  quiet: offByDefault("The lead's log shows only the output of the work and of `post`."),
  strict: offByDefault("Hooks run with `errexit`, `errtrace`, `nounset` and `pipefail`."),
  debug: offByDefault("Adds `-vvv` to Flux's submit, or makes another runtime say how the pods connect."),
  zeromq: offByDefault("Sets `tbon.zmqdebug`."),
  timed: offByDefault("The lead prints `FLUXTIME` lines for the work and for the whole instance."),
  directory: matching(/^\//, "an absolute path", 1024)
    .optional()
    .describe("A folder on a volume. Each task's output is also saved there, as `attempt-<n>/task-<n>.log`."),
});

export const stopSignals = [
  "SIGTERM",
  "SIGINT",
  "SIGHUP",
  "SIGQUIT",
  "SIGUSR1",
  "SIGUSR2",
  "SIGALRM",
  "SIGXCPU",
  "SIGURG",
] as const;

const termination = z.strictObject({
  signal: z.enum(stopSignals).optional().describe("The signal that every task gets, once. SIGTERM if unset."),
  graceSeconds: int32(0, 86_400)
    .optional()
    .describe("How long a task then has before it is killed. If unset, the pod's own grace period, or 30."),
});

const nodeLoss = z.strictObject({
  afterSeconds: int32(0)
    .optional()
    .describe("How long to wait once Kubernetes has marked the node unreachable. 60 if unset."),
  action: z
    .enum(["Replace", "Fail"])
    .optional()
    .describe("Whether to replace the node's pods and run the work again, or to fail. `Replace` if unset."),
});

const network = z.strictObject({
  headlessName: emptyOr(
    /^[a-z]([-a-z0-9]*[a-z0-9])?$/,
    "lower-case letters, digits and dashes, starting with a letter",
    63,
  ).describe("The headless Service and the pods' subdomain. The MiniCluster's name if unset."),
  disableAffinity: flag("Drops the preference for one zone and for separate nodes."),
  interface: emptyOr(/^[-\w.]+$/, "the name of a network interface", 15).describe(
    "The interface for MPI over TCP, and for the brokers if it has the pod's address. Any if unset.",
  ),
  hostNames,
});

const gang = z.strictObject({
  scheduler: z.enum(["coscheduling", "volcano"]).describe("Whose PodGroup to create."),
  queue: text("The Volcano queue."),
});

const hostVolume = z.strictObject({
  storageClass: z.enum(["hostpath"]).describe("For other storage, use a container volume's `claimName`."),
  path: z.string().describe("The path on the node."),
});

export const specFields = z.strictObject({
  size: int32(1, maximumSize)
    .default(1)
    .describe("The number of pods. Changing it resizes a running cluster."),
  maxSize: int32(0, maximumSize).optional().describe("The ceiling for `size`. The first `size` if unset."),
  minSize: int32(0, maximumSize)
    .optional()
    .describe("Brokers needed before the work starts, and the floor for `size`."),
  tasks: int32(0)
    .default(1)
    .describe(
      "Tasks across the cluster. 0 is one per pod, and so is 1 under `openmpi`, `torch`, `plain` and `slurm`.",
    ),
  runtime: z
    .enum(runtimeNames)
    .default("flux")
    .describe(runtimeNames.map((name) => `\`${name}\` ${runtimeTraits[name].summary}`).join(" ")),
  launcherFlags: text("More options for `mpirun` or `mpiexec`. They are expanded and split as `command` is."),
  interactive: offByDefault("Runs no command, and stays up until it is shut down."),
  suspend: flag("Removes the pods until it is unset. The work then starts again."),
  retries: int32(0, 100).optional().describe("How often to run the work again after its own non-zero exit."),
  backoffLimit: int32(0)
    .optional()
    .describe("How many lost pods and crashed brokers to ride out. 100 if unset; 0 is none."),
  deadlineSeconds: int64(0)
    .default(31_500_000)
    .describe("Fails the cluster this long after it was started or resumed."),
  timeLimitSeconds: int32(1)
    .optional()
    .describe(
      "Stops and fails an attempt that has run this long. Queueing, hooks and downloads do not count.",
    ),
  startTimeoutSeconds: int32(1)
    .optional()
    .describe("Fails the cluster if the work has not begun this long after it was started or resumed."),
  stallTimeoutSeconds: int32(1)
    .optional()
    .describe("Fails work that prints nothing for this long. Not with `batch` or `interactive`."),
  holdSeconds: int32(1)
    .optional()
    .describe(
      "How long the pods of failed work stay up, for `muster shell`. The failure is reported at once.",
    ),
  termination: termination.optional().describe("How the tasks are stopped when the stop comes from outside."),
  nodeLoss: nodeLoss
    .optional()
    .describe("When to give up on a node that is unreachable. If unset, Muster names the node and waits."),
  cleanup: offByDefault("Deletes the MiniCluster as soon as it ends."),
  ttlSecondsAfterFinished: int32(0).optional().describe("Deletes the MiniCluster this long after it ends."),
  jobLabels: labelMap("Labels for the Job. It also gets the MiniCluster's own that are Kueue's."),
  jobAnnotations: textMap("Annotations for the Job."),
  gang: gang.optional().describe("Schedules the pods all together or not at all."),
  spread: z
    .enum(["preferred", "required"])
    .optional()
    .describe(
      "Whether each pod should, or must, have a node of its own. `preferred` if unset, except for pods under half a CPU.",
    ),
  shareProcessNamespace: flag("Lets the containers of a pod see each other's processes."),
  shareWorkingDir: flag("Whether the steps of a launcher script share the working directory. On if unset."),
  archive: z
    .strictObject({ path: text("A file on a volume, such as `/state/archive.tar.gz`.") })
    .optional()
    .describe("Saves Flux's job history at shutdown, and restores it at start."),
  files: files.describe(
    "Small text files by path, for every pod's main container. A relative path is in the working directory.",
  ),
  transfer: transfer
    .optional()
    .describe("What `--upload`, `--download` and the other flags about files have asked for."),
  workspace: workspaceName
    .optional()
    .describe(
      "A lasting workspace, which is made if it is missing. The pods start with its files, and store their changes there.",
    ),
  after: after.optional().describe("Work that must end first, and how. No pod starts before then."),
  stdin: stdin
    .optional()
    .describe("How `muster submit` sends its standard input to task 0. Only it sets this."),
  logging: logging.prefault({}).describe("What the pods print."),
  network: network.optional().describe("How the pods find each other."),
  pod: pod.optional().describe("Settings for the pods, the services pod included."),
  podTemplate: podTemplate.optional().describe("Merged last over the Job's pods."),
  flux: flux.optional().describe("Where Flux comes from, and its settings."),
  slurm: slurm
    .optional()
    .describe("The Slurm job that `muster sbatch` has read from a script and its options."),
  containers: z
    .array(container)
    .min(1)
    .max(32)
    .describe("The Flux container, and sidecars that run beside it in every pod."),
  services: z.array(service).max(32).optional().meta({
    title: "containers",
    description: "Containers of one more pod, `<name>-services`, which lives while the cluster runs.",
  }),
  volumes: z
    .record(z.string(), hostVolume)
    .optional()
    .describe("Host paths for container volumes of the same name that have no source."),
});

export type Spec = z.output<typeof specFields>;
