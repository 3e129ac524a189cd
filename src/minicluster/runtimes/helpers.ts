// The entry point of the script `helper.js`: the agent's helpers, with those of the runtimes.
import { main } from "../../agent/helpers/main.ts";
import { initialProgram } from "./flux/agent/initial-program.ts";
import { slurmCommands } from "./slurm/agent/commands/index.ts";
import { python } from "./torch/agent/python.ts";

void main({ "initial-program": initialProgram, python, ...slurmCommands });
