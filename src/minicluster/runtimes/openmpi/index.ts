import { fixedSizeRuntime, keyAndPolicy, mpiSettings } from "../fixed-size.ts";
import type { Runtime } from "../runtime.ts";

/** The lead runs the image's `mpirun`, which starts its daemons through the agents. */
export const openmpi: Runtime = {
  ...fixedSizeRuntime,
  children: keyAndPolicy("openmpi"),
  settings: mpiSettings,
};
