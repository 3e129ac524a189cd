import { remoteMpiScripts } from "../../pod/remote/scripts.ts";
import { flagSetting, textSetting } from "../../pod/setting.ts";
import { keyAndPolicy, mpiSettings, remoteShellRuntime } from "../remote-shell.ts";
import type { Runtime } from "../runtime.ts";
import launcher from "./pod/launcher.sh";
import rollCall from "./pod/roll-call.sh";
import rounds from "./pod/rounds.sh";
import worker from "./pod/worker.sh";

/** The lead runs the image's `mpiexec`. `pod/launcher.sh` chooses how its proxies start in the other pods. */
export const mpich: Runtime = {
  ...remoteShellRuntime,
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
  scripts: {
    ...remoteMpiScripts,
    "launcher.sh": launcher,
    "roll-call.sh": rollCall,
    "rounds.sh": rounds,
    "worker.sh": worker,
  },
  settings: {
    ...remoteShellRuntime.settings,
    taskVariables: textSetting("Hydra's names.", () => "PMI_RANK PMI_SIZE MPI_LOCALRANKID"),
    launcherKillsAtOnce: flagSetting("Hydra does.", () => true),
    ...mpiSettings,
  },
};
