import { fixedSizeRuntime, keyAndPolicy, mpiSettings } from "../fixed-size.ts";
import type { Runtime } from "../runtime.ts";

/** The lead runs the image's `mpiexec`, which starts its proxies through the agents. */
export const mpich: Runtime = {
  ...fixedSizeRuntime,
  summary: "runs the `mpiexec` of MPICH or Intel MPI from the image.",
  honours: ["launcher", "launcherFlags"],
  rules: [
    {
      field: "tasks",
      message: "tasks must be at least size, or 0 for one per pod",
      cel: "self.tasks == 0 || self.tasks >= self.size",
      holds: ({ tasks, size }) => tasks === 0 || tasks >= size,
    },
  ],
  children: keyAndPolicy("hydra"),
  settings: mpiSettings,
};
