import * as z from "zod";
import { flag, int32, matching, text } from "../../schema/fields.ts";

const signal = z.strictObject({
  name: matching(/^SIG[A-Z0-9]+$/, "the name of a signal, such as SIGUSR1", 12).describe("Its name."),
  seconds: int32(0).describe("How long before the time limit it is sent."),
  batchShell: flag("Only the script gets it. Otherwise only the tasks of the steps do."),
});

/** What a Slurm job has beyond a MiniCluster's own fields. `muster sbatch` writes it. */
export const slurm = z.strictObject({
  jobId: int32(1).describe("The job's id. The jobs of an array have ids that count up from this one."),
  name: text("The job's name. The MiniCluster's if unset."),
  user: text("Who submitted it."),
  submitHost: text("The host from which it was submitted."),
  script: text("The path of the script's file in the working directory, for `scontrol show job`."),
  chdir: text("The folder in which the script starts. The working directory if unset."),
  output: text("The pattern for the name of the script's output file. Slurm's default if unset."),
  error: text("The pattern for a file of its own for standard error."),
  input: text("The pattern for the file that the script reads as its standard input."),
  append: flag("Output files are added to, and not emptied, as the script or a step starts."),
  tasksPerNode: int32(1).optional().describe("The most tasks in each pod."),
  cpusPerTask: int32(1).optional().describe("The CPUs of each task. 1 if unset."),
  cpusPerNode: int32(1)
    .optional()
    .describe("The CPUs that the steps share out in each pod. Enough for its tasks if unset."),
  exclusive: flag("The steps may use all the CPUs that the lead's pod sees, if those are more."),
  array: matching(/^\d[\d,:-]*$/, "a list of indexes, such as 0-15 or 1,3,5", 10_000)
    .optional()
    .describe("The indexes of the job's array. The variable `SLURM_ARRAY_TASK_ID` says which is this job's."),
  signal: signal.optional().describe("A warning before the time limit."),
});
