import { fixedSizeRuntime, keyAndPolicy, mpiSettings } from "../fixed-size.ts";
import type { Runtime } from "../runtime.ts";

/** The lead runs the image's `mpirun`, which starts its daemons through the agents. */
export const openmpi: Runtime = {
  ...fixedSizeRuntime,
  summary: "runs Open MPI's `mpirun` from the image.",
  honours: ["launcher", "launcherFlags"],
  children: keyAndPolicy("openmpi"),
  settings: mpiSettings,
};
