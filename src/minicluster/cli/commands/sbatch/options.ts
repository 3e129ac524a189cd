import { type OptionSyntax, syntaxesOf } from "../../../../protocol/slurm/options.ts";

/** Every option that `sbatch` knows, by what Muster does with it. */

export interface SbatchOption extends OptionSyntax {
  /** The variable that sets it. */
  variable?: string;
  /** What the help calls its value, and says of it. An option without this is not in the help. */
  help?: [value: string, text: string];
}

const value = "required";
const isRare = true;

export const effective = {
  nodes: { value, letter: "N", help: ["count", "how many pods"] },
  ntasks: { value, letter: "n", help: ["count", "how many tasks in all"] },
  "ntasks-per-node": { value, aliases: ["tasks-per-node"], help: ["count", "the most tasks in each pod"] },
  "ntasks-per-gpu": { value, aliases: ["ntasks-per-tres"] },
  "cpus-per-task": { value, letter: "c", aliases: ["cpus"], help: ["count", "CPUs for each task"] },
  "cpus-per-gpu": { value, variable: "SBATCH_CPUS_PER_GPU" },
  "tres-per-task": { value, isRare, variable: "SBATCH_TRES_PER_TASK" },
  mincpus: { value },
  "sockets-per-node": { value },
  "cores-per-socket": { value },
  "threads-per-core": { value, variable: "SBATCH_THREADS_PER_CORE" },
  "extra-node-info": { value, letter: "B" },
  overcommit: { letter: "O", variable: "SBATCH_OVERCOMMIT" },
  oversubscribe: {
    letter: "s",
    aliases: ["share"],
    variable: "SBATCH_OVERSUBSCRIBE",
    help: ["", "reserve no CPUs, so that a large job fits a small cluster"],
  },
  exclusive: { value: "optional", variable: "SBATCH_EXCLUSIVE" },
  distribution: { value, letter: "m", variable: "SBATCH_DISTRIBUTION" },
  mem: { value, variable: "SBATCH_MEM_PER_NODE", help: ["size", "memory for each pod; 0 is no limit"] },
  "mem-per-cpu": { value, variable: "SBATCH_MEM_PER_CPU" },
  "mem-per-gpu": { value, variable: "SBATCH_MEM_PER_GPU" },
  tmp: { value },
  gres: { value, variable: "SBATCH_GRES", help: ["gpu:count", "NVIDIA GPUs for each pod"] },
  gpus: { value, letter: "G", variable: "SBATCH_GPUS" },
  "gpus-per-node": { value, variable: "SBATCH_GPUS_PER_NODE" },
  "gpus-per-socket": { value },
  "gpus-per-task": { value, variable: "SBATCH_GPUS_PER_TASK" },
  time: { value, letter: "t", variable: "SBATCH_TIMELIMIT", help: ["limit", "minutes, HH:MM:SS or D-HH"] },
  signal: { value, variable: "SBATCH_SIGNAL" },
  requeue: { value: "optional", variable: "SBATCH_REQUEUE" },
  "no-requeue": { variable: "SBATCH_NO_REQUEUE" },
  hold: { letter: "H" },
  "job-name": { value, letter: "J", variable: "SBATCH_JOB_NAME", help: ["name", "the job's name"] },
  output: { value, letter: "o", variable: "SBATCH_OUTPUT", help: ["pattern", "the file for its output"] },
  error: { value, letter: "e", variable: "SBATCH_ERROR" },
  input: { value, letter: "i", variable: "SBATCH_INPUT" },
  "open-mode": { value, variable: "SBATCH_OPEN_MODE" },
  chdir: { value, letter: "D", aliases: ["workdir"], help: ["folder", "where the script starts"] },
  export: { value, variable: "SBATCH_EXPORT", help: ["name[=value],...", "the variables to send"] },
  array: {
    value,
    letter: "a",
    variable: "SBATCH_ARRAY_INX",
    help: ["indexes", "run a job for each, as in 0-15 or 1-99:2%4"],
  },
  dependency: { value, letter: "d", help: ["type:id", "afterok, afternotok, afterany or singleton"] },
  wrap: { value, help: ["command", "run this shell line, with no script"] },
  wait: {
    letter: "W",
    variable: "SBATCH_WAIT",
    help: ["", "wait for the end, download the results, and exit with the script's exit code"],
  },
  parsable: { help: ["", "print the id alone"] },
  quiet: { letter: "Q" },
  "test-only": { help: ["", "check the job against the cluster, and submit nothing"] },
  "ignore-pbs": { variable: "SBATCH_IGNORE_PBS" },
  "container-image": { value, isRare },
  "container-workdir": { value, isRare },
  help: { letter: "h", aliases: ["usage"] },
  version: { letter: "V" },
} satisfies Record<string, SbatchOption>;

export const own = {
  image: { value, isRare, help: ["image", "the container image; MUSTER_IMAGE, if not given"] },
  "no-entrypoint": { isRare, help: ["", "skip the image's ENTRYPOINT, which otherwise runs first"] },
  claim: { value, isRare, help: ["claim:/path", "mount a PersistentVolumeClaim; may be repeated"] },
  workspace: { value, isRare, help: ["name", "keep the files in this lasting workspace"] },
  overwrite: { isRare, help: ["", "let the results of --wait replace files that you have edited meanwhile"] },
  queue: { value, isRare, help: ["name", "wait in this Kueue queue"] },
  "hold-failed": {
    value,
    isRare,
    help: ["time", "if it fails, keep its pods up this long for `muster shell`"],
  },
  "dry-run": { isRare, help: ["", "print the manifest, and run nothing"] },
  namespace: { value, isRare, help: ["name", "the namespace, if not that of the context"] },
  kubeconfig: { value, isRare, help: ["file", "the kubeconfig, if not KUBECONFIG or ~/.kube/config"] },
  context: { value, isRare, help: ["name", "the context, if not the current one"] },
  sandbox: { isRare, help: ["", "use the local sandbox"] },
} satisfies Record<string, SbatchOption>;

/** Options that take no more than their names to describe. A name that ends with `=` takes a value. */
function named(names: string, isRare?: boolean): Record<string, SbatchOption> {
  const entries = Object.entries(syntaxesOf(names)).map(
    ([name, syntax]) => [name, { ...syntax, isRare }] as const,
  );
  return Object.fromEntries(entries);
}

/** The options that mean nothing here. Jobs still see some of them in their variables. */
export const ignored = {
  account: { value, letter: "A", variable: "SBATCH_ACCOUNT" },
  partition: { value, letter: "p", variable: "SBATCH_PARTITION" },
  qos: { value, letter: "q", variable: "SBATCH_QOS" },
  reservation: { value, variable: "SBATCH_RESERVATION" },
  constraint: { value, letter: "C", variable: "SBATCH_CONSTRAINT" },
  clusters: { value, letter: "M", aliases: ["cluster"], variable: "SBATCH_CLUSTERS" },
  nodelist: { value, letter: "w" },
  exclude: { value, letter: "x" },
  licenses: { value, letter: "L" },
  "core-spec": { value, letter: "S" },
  "ntasks-per-core": { value },
  "ntasks-per-socket": { value },
  "gpu-bind": { value, variable: "SBATCH_GPU_BIND" },
  "gpu-freq": { value, variable: "SBATCH_GPU_FREQ" },
  "mem-bind": { value, aliases: ["mem_bind"] },
  "no-kill": { value: "optional", letter: "k" },
  nice: { value: "optional" },
  propagate: { value: "optional" },
  "get-user-env": { value: "optional" },
  verbose: { letter: "v" },
  ...named(`acctg-freq= batch= cluster-constraint= comment= contiguous cpu-freq= deadline= delay-boot=
    gres-flags= hint= kill-on-invalid-dep= mail-type= mail-user= mcs-label= network= power= prefer=
    priority= profile= reboot spread-job switches= thread-spec= time-min= use-min-nodes wait-all-nodes= wckey=`),
  // Older and newer Slurms have these.
  "cpu-bind": { value, isRare, aliases: ["cpu_bind"] },
  immediate: { value: "optional", isRare, letter: "I" },
  "oom-kill-step": { value: "optional", isRare },
  "resv-ports": { value: "optional", isRare },
  ...named(
    `checkpoint= checkpoint-dir= consolidate-segments container-id= extra= mem-update= mincores= minsockets=
    minthreads= resources= segment= spread-segments stepmgr tres-bind=`,
    isRare,
  ),
  // Plugins add these: Pyxis, Shifter, and those for a site's software stacks.
  ...named(
    `container-entrypoint container-env= container-mount-home container-mounts= container-name= container-readonly
    container-remap-root container-save= container-writable no-container-entrypoint no-container-mount-home
    no-container-remap-root module= volume= environment= uenv= view=`,
    isRare,
  ),
} satisfies Record<string, SbatchOption>;

/** The options whose neglect would change the result, each with the reason for its refusal. */
export const refused = {
  begin: { value, letter: "b", reason: "a job cannot wait for a time; use --hold, and `muster resume` then" },
  bb: { value, reason: "there are no burst buffers; use --claim or --tmp" },
  bbf: { value, reason: "there are no burst buffers; use --claim or --tmp" },
  container: { value, variable: "SBATCH_CONTAINER", reason: "an OCI bundle cannot run; use --image" },
  "export-file": { value, reason: "variables are not read from a file; name them in --export" },
  nodefile: { value, letter: "F", reason: "nodes cannot be chosen by name; give their number with --nodes" },
  uid: { value, reason: "a job runs as the image's user" },
  gid: { value, reason: "a job runs in the image's group" },
  external: { isRare, reason: "there are no nodes outside the cluster" },
  jobid: { value, isRare, reason: "a script cannot join another job" },
  runtime: { value, isRare, reason: "there is no choice of runtime; srun starts programs of any MPI" },
} satisfies Record<string, SbatchOption & { reason: string }>;

const all = { ...effective, ...own, ...ignored, ...refused };

export type OptionName = keyof typeof all;

export const options: Record<OptionName, SbatchOption> = all;
