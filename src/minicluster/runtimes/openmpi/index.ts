import { remoteMpiScripts } from "../../pod/remote/scripts.ts";
import { flagSetting, textSetting } from "../../pod/setting.ts";
import { keyAndPolicy, mpiSettings, remoteShellRuntime } from "../remote-shell.ts";
import type { Runtime } from "../runtime.ts";
import launcher from "./pod/launcher.sh";

/** The lead runs the image's `mpirun`, which starts its daemons through the remote shell. */
export const openmpi: Runtime = {
  ...remoteShellRuntime,
  summary: "runs Open MPI's `mpirun` from the image.",
  honours: ["launcher", "launcherFlags"],
  children: keyAndPolicy("openmpi"),
  scripts: { ...remoteMpiScripts, "launcher.sh": launcher },
  settings: {
    ...remoteShellRuntime.settings,
    taskVariables: textSetting(
      "Open MPI's names.",
      () => "OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_LOCAL_RANK",
    ),
    launcherKillsAtOnce: flagSetting("`mpirun` does.", () => true),
    ...mpiSettings,
  },
};
