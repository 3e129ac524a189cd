import type { SlurmJob } from "../../../../protocol/slurm/job.ts";

export interface SlurmSettings {
  job: SlurmJob;
  gpus: number;
  reservesCores: boolean;
}
