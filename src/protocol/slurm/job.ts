/** What `muster sbatch` tells the pods of a Slurm job. `spec.slurm` has the same fields, with their descriptions. */
export interface SlurmJob {
  jobId: number;
  name?: string;
  user?: string;
  submitHost?: string;
  script?: string;
  chdir?: string;
  output?: string;
  error?: string;
  input?: string;
  append?: boolean;
  tasksPerNode?: number;
  cpusPerTask?: number;
  cpusPerNode?: number;
  exclusive?: boolean;
  array?: string;
  signal?: { name: string; seconds: number; batchShell?: boolean };
}

/** The variable that tells a job of an array which one it is. */
export const arrayTaskVariable = "SLURM_ARRAY_TASK_ID";
