// The entry point of the script `slurm.js`: the commands that a Slurm job has on its PATH, and the helper that runs its
// script. They are apart from `helper.js`, which every task under a launcher has to load.
import { runHelper } from "../../../../../agent/helpers/run.ts";
import { scontrol } from "./scontrol.ts";
import { runScript } from "./script.ts";
import { srun } from "./srun.ts";
import { standIns } from "./stand-ins.ts";

void runHelper({ ...standIns, srun, scontrol, "slurm-script": runScript });
