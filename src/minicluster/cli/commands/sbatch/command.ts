import type { Command } from "commander";
import type { Registry } from "../../../../commands.ts";
import { effective, own, type SbatchOption } from "./options.ts";

const examples = `
The script's #SBATCH lines take the same options. Those that mean nothing here, such as --account, are accepted.

Examples:
  muster sbatch --image my/lammps job.sh
  muster sbatch --image my/lammps --wait -N 4 job.sh in.lj
  muster sbatch --image python:3.13 --array 1-20 --wrap 'python fit.py $SLURM_ARRAY_TASK_ID'`;

function describeOptions(command: Command, heading: string, options: Record<string, SbatchOption>): void {
  command.optionsGroup(heading);
  for (const [name, { letter, help: [value, text] = [] }] of Object.entries(options))
    if (text) command.option(`${letter ? `-${letter}, ` : ""}--${name}${value && ` <${value}>`}`, text);
}

export function addSbatchCommand({ program, action }: Registry): void {
  const command = program
    .command("sbatch")
    .description("run a Slurm job script as it is, and print the job's id")
    .usage("--image IMAGE [options] SCRIPT [ARGUMENT...]")
    .argument("[script...]", "the script and its arguments; standard input, if not given")
    .addHelpText("after", examples)
    .action(
      action(
        () => import("./sbatch.ts"),
        ({ sbatch }) => sbatch,
      ),
    );
  describeOptions(command, "Muster's own:", own);
  describeOptions(command, "The most used of Slurm's:", effective);
  // Commander has the options only for the help and for completion. The words are read by Slurm's rules.
  command.parseOptions = (words) => ({ operands: words, unknown: [] });
}
