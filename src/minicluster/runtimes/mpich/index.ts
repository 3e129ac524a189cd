import { fixedSizeRuntime, keyAndPolicy, mpiSettings } from "../fixed-size.ts";
import type { Runtime } from "../runtime.ts";

/** The lead runs the image's `mpiexec`, which starts its proxies through the agents. */
export const mpich: Runtime = {
  ...fixedSizeRuntime,
  children: keyAndPolicy("hydra"),
  settings: mpiSettings,
};
