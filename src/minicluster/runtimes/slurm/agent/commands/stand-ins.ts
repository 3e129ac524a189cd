import type { Helper } from "../../../../../agent/helpers/run.ts";
import { parentOf, writeAll } from "../../../../../agent/system/files.ts";
import { host, orNothing } from "../../../../../agent/system/host.ts";
import { exitWith, ownState } from "../../../../../agent/system/processes.ts";

/** The commands of a Slurm site that a job here does not have, or that would mislead it. */

const outside = "from outside the job";

/** Each command, with what to do in its place. */
export const absentCommands: Record<string, string> = {
  sbatch: `run \`muster sbatch --dependency=afterok:ID\` ${outside}, or go on with \`scontrol requeue $SLURM_JOB_ID\``,
  salloc: `run \`muster submit --interactive\` ${outside}`,
  squeue: `run \`muster status\` ${outside}, or \`scontrol show job\` within it`,
  sacct: `\`muster status ID\` lists the steps, ${outside}`,
  sstat: `\`muster top ID\` shows each task's state, CPU and memory, ${outside}`,
  seff: `run \`muster status ID\` ${outside}`,
  scancel: `run \`muster delete ID\` ${outside}; within it, use \`exit\`, or \`kill\` for a step's srun`,
  sattach: `run \`muster logs -f ID\` ${outside}`,
  sbcast:
    "every step has the working directory; for another place, use `srun --ntasks-per-node=1 cp FILE PLACE`",
  sgather: "every step's changes to the working directory come back by themselves",
  sinfo: `run \`kubectl get nodes\` ${outside}`,
  scrontab: "a Kubernetes CronJob can run `muster sbatch`",
  ...Object.fromEntries(
    ["sacctmgr", "sdiag", "sprio", "sreport", "sshare", "strigger"].map((name) => [
      name,
      `Muster has no accounts or partitions; run \`muster status\` ${outside}`,
    ]),
  ),
};

export const moduleCommands = ["module", "ml"];

const module: Helper = (_, socketPath) => {
  const isFirst = orNothing(() => host.open(`${parentOf(socketPath)}/module-called`, "wcx")) !== undefined;
  if (isFirst)
    writeAll(
      2,
      "muster: the image has no modules, so `module` does nothing; the image must supply the software\n",
    );
};

/**
 * The image's `nproc` would print the node's CPUs, or the default that Muster gives `OMP_NUM_THREADS`. Scripts size their
 * `make -j` and `xargs -P` by it, so this prints what Slurm would have confined them to.
 */
const nproc: Helper = () => {
  const { OMP_NUM_THREADS, MUSTER_THREADS, SLURM_STEP_ID, SLURM_CPUS_PER_TASK, SLURM_CPUS_ON_NODE } =
    ownState().environment;
  const ofUser = OMP_NUM_THREADS !== MUSTER_THREADS && Number.parseInt(OMP_NUM_THREADS ?? "", 10);
  writeAll(1, `${ofUser || (SLURM_STEP_ID && SLURM_CPUS_PER_TASK) || SLURM_CPUS_ON_NODE || 1}\n`);
};

export const standIns: Record<string, Helper> = {
  nproc,
  ...Object.fromEntries(moduleCommands.map((name) => [name, module])),
  ...Object.fromEntries(
    Object.entries(absentCommands).map(([name, advice]) => [
      name,
      (): never => exitWith(1, `there is no ${name} in a job; ${advice}`),
    ]),
  ),
};
