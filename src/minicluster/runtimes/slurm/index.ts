import type { SlurmJob } from "../../../protocol/slurm/job.ts";
import { fixedSizeRuntime, keyAndPolicy } from "../fixed-size.ts";
import type { Runtime } from "../runtime.ts";

const profileKey = "slurm-profile.sh";

/** A login shell's `/etc/profile` may replace the PATH, and with it `srun` and the image's own programs. It then reads this. */
const profile = `case :$PATH: in
  *:"\${MUSTER_PATH%%:*}":*) ;;
  *) PATH=\${MUSTER_PATH:+$MUSTER_PATH:}$PATH ;;
esac
`;

/** The lead runs a Slurm job script, whose `srun` starts steps through the agents. */
export const slurm: Runtime = {
  ...fixedSizeRuntime,
  children: keyAndPolicy("slurm"),
  files: () => ({ [profileKey]: profile }),
  podChanges: (plan) => ({
    ...fixedSizeRuntime.podChanges!(plan),
    mountedFiles: { "/etc/profile.d/00-muster.sh": profileKey },
    // Scripts hand the pods' short names to programs of every kind, and not all of those read LOCALDOMAIN.
    searchDomain: plan.domain.endsWith(".svc") ? `${plan.domain}.cluster.local` : plan.domain,
  }),
  settings(plan) {
    const { size, tasks, slurm: given } = plan.spec;
    const ofRuntime: SlurmJob = given ?? { jobId: 1, exclusive: true };
    return { tasks: tasks >= size && (given || tasks > 1) ? tasks : 0, ofRuntime };
  },
};
