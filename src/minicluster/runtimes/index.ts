import type { RuntimeName } from "../api/runtimes.ts";
import type { Plan } from "../plan/plan.ts";
import { flux } from "./flux/index.ts";
import { mpich } from "./mpich/index.ts";
import { openmpi } from "./openmpi/index.ts";
import { plain } from "./plain/index.ts";
import type { Runtime } from "./runtime.ts";
import { slurm } from "./slurm/index.ts";
import { torch } from "./torch/index.ts";

/** The operator's part of every runtime. */
export const runtimes: Record<RuntimeName, Runtime> = {
  flux,
  mpich,
  openmpi,
  torch,
  plain,
  slurm,
};

export function runtimeOf({ spec }: Plan): Runtime {
  return runtimes[spec.runtime];
}
