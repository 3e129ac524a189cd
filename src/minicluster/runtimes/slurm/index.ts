import type { SlurmJob } from "../../../protocol/slurm/job.ts";
import { fixedSizeRuntime, keyAndPolicy } from "../fixed-size.ts";
import { loginPath } from "../login-path.ts";
import type { Runtime } from "../runtime.ts";

/** The lead runs a Slurm job script, whose `srun` starts steps through the agents. */
export const slurm: Runtime = {
  ...fixedSizeRuntime,
  children: keyAndPolicy("slurm"),
  files: () => loginPath.files,
  podChanges: (plan) => ({
    ...fixedSizeRuntime.podChanges!(plan),
    mountedFiles: loginPath.mountedFiles,
    // Scripts hand the pods' short names to programs of every kind, and not all of those read LOCALDOMAIN.
    searchDomain: plan.domain.endsWith(".svc") ? `${plan.domain}.cluster.local` : plan.domain,
  }),
  settings(plan) {
    const { size, tasks, slurm: given } = plan.spec;
    const ofRuntime: SlurmJob = given ?? { jobId: 1, exclusive: true };
    return { tasks: tasks >= size && (given || tasks > 1) ? tasks : 0, ofRuntime };
  },
};
