import type { Variables } from "../../../../../protocol/link.ts";
import { parseOptions, syntaxesOf, UsageError } from "../../../../../protocol/slurm/options.ts";

/** The options of `srun`, and the variables that stand in for them. */

const effective =
  syntaxesOf(`chdir/D= cpus-per-task/c= distribution/m= error/e= exact exclude/x= exclusive? export=
gpus/G= gpus-per-node= gpus-per-task= gres= help/h immediate/I? input/i= job-name/J= kill-on-bad-exit/K? label/l mpi=
multi-prog nodefile/F= nodelist/w= nodes/N= ntasks/n/tasks= ntasks-per-gpu= ntasks-per-node/tasks-per-node= open-mode=
output/o= overcommit/O overlap preserve-env/E quiet/Q relative/r= time/t= unbuffered/u usage version/V wait/W= whole
container-image=`);

/** These concern the site, the allocation as a whole, or the binding of tasks, and change no result. */
const ignored =
  syntaxesOf(`accel-bind= account/A= acctg-freq= bcast? bcast-exclude= begin/b= clusters/M= comment= compress?
constraint/C= container-env= container-mount-home container-mounts= container-name= container-remap-root
container-workdir= container-writable contiguous core-spec/S= cores-per-socket= cpu-bind/cpu_bind= cpu-freq= cpus-per-gpu=
deadline= dependency/d= disable-status/X external-launcher extra-node-info/B= gpu-bind= gpu-freq= gres-flags= hint= interactive
jobid= licenses/L= mail-type= mail-user= mem= mem-bind/mem_bind= mem-per-cpu= mem-per-gpu= mincpus= msg-timeout= network= nice?
no-container-mount-home no-container-remap-root no-kill/k? ntasks-per-core= ntasks-per-socket= oversubscribe/s partition/p=
prefer= priority= profile= propagate? pty qos/q= quit-on-interrupt reservation= resv-ports? send-libs? signal= slurmd-debug=
sockets-per-node= spread-job switches= thread-spec= threads/T= threads-per-core= time-min= tmp= tres-bind= use-min-nodes
verbose/v wckey= x11?`);

/** To leave one of these out would change what runs. */
const refused = syntaxesOf(
  "container= epilog= het-group/pack-group= prolog= task-epilog= task-prolog= test-only",
);

/** The variables that give an option its default. Of several, the last that is set counts. */
const variableNames: Record<string, string[]> = {
  "cpus-per-task": ["SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK"],
  distribution: ["SLURM_DISTRIBUTION"],
  error: ["SLURM_STDERRMODE", "SRUN_ERROR"],
  exact: ["SLURM_EXACT"],
  exclusive: ["SLURM_EXCLUSIVE"],
  export: ["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"],
  "gpus-per-task": ["SLURM_GPUS_PER_TASK"],
  input: ["SLURM_STDINMODE", "SRUN_INPUT"],
  "kill-on-bad-exit": ["SLURM_KILL_BAD_EXIT"],
  label: ["SLURM_LABELIO"],
  mpi: ["SLURM_MPI_TYPE"],
  nodefile: ["SLURM_HOSTFILE"],
  nodes: ["SLURM_NNODES", "SLURM_JOB_NUM_NODES"],
  ntasks: ["SLURM_NPROCS", "SLURM_NTASKS"],
  "ntasks-per-node": ["SLURM_NTASKS_PER_NODE"],
  "open-mode": ["SLURM_OPEN_MODE"],
  output: ["SLURM_STDOUTMODE", "SRUN_OUTPUT"],
  overcommit: ["SLURM_OVERCOMMIT"],
  overlap: ["SLURM_OVERLAP"],
  unbuffered: ["SLURM_UNBUFFEREDIO"],
  wait: ["SLURM_WAIT"],
  whole: ["SLURM_WHOLE"],
};

export const effectiveNames = Object.keys(effective);

/** A mistake that `srun` reports as an error, where a `UsageError` is one in the options' form. */
export class StepError extends Error {}

export class SrunOptions {
  /** The program and its arguments. */
  readonly command: string[];
  readonly #given = new Map<string, string>();

  /** It throws a `UsageError` or a `StepError`. */
  constructor(
    args: string[],
    readonly environment: Variables,
  ) {
    const { options, rest } = parseOptions({ ...effective, ...ignored, ...refused }, args);
    this.command = rest;
    for (const { name, value = "" } of options) this.#given.set(name, value);
    const name = [...this.#given.keys()].find((each) => each in refused);
    if (name) throw new StepError(`Muster's srun does not have --${name}`);
    if (rest.includes(":"))
      throw new StepError(
        "Muster has no heterogeneous steps; --multi-prog runs several programs as one step",
      );
  }

  /** Whether the command line has the option. */
  isGiven(name: string): boolean {
    return this.#given.has(name);
  }

  /** The option's value, from the command line or else from a variable. It is empty for an option that has none. */
  text(name: string): string | undefined {
    const ofVariables = variableNames[name]?.map((variable) => this.environment[variable]).findLast(Boolean);
    return this.#given.get(name) ?? ofVariables;
  }

  isOn(name: string): boolean {
    return !/^(0|no|off)$/i.test(this.text(name) ?? "0");
  }

  /** Reads the option's value, if it has one. */
  read<T>(name: string, parse: (text: string) => T): T | undefined {
    const text = this.text(name);
    try {
      return text === undefined ? undefined : parse(text);
    } catch (cause) {
      if (!(cause instanceof UsageError)) throw cause;
      const isNumeric = cause.message.includes("whole number");
      const message = isNumeric
        ? `Invalid numeric value "${text}" for --${name}.`
        : `Invalid --${name}: ${cause.message}`;
      throw new StepError(message, { cause });
    }
  }
}
