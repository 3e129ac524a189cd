// The entry point of the script `agent.js`: the agent, with every runtime's part of it.
import { main } from "../../agent/main.ts";
import { flux } from "./flux/agent/index.ts";
import { mpich } from "./mpich/agent/index.ts";
import { openmpi } from "./openmpi/agent.ts";
import { plain } from "./plain/agent.ts";
import { slurm } from "./slurm/agent/index.ts";
import { torch } from "./torch/agent/index.ts";

void main({ flux, mpich, openmpi, torch, plain, slurm });
