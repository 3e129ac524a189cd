import type { Helper } from "../../../../../agent/helpers/main.ts";
import { scontrol } from "./scontrol.ts";
import { runScript } from "./script.ts";
import { srun } from "./srun.ts";
import { standIns } from "./stand-ins.ts";

/** The helpers that a Slurm job has on its PATH, and the one that runs its script. */
export const slurmCommands: Record<string, Helper> = {
  ...standIns,
  srun,
  scontrol,
  "slurm-script": runScript,
};
