import { remoteScripts } from "../../pod/remote/scripts.ts";
import { remoteShellRuntime } from "../remote-shell.ts";
import type { Runtime } from "../runtime.ts";
import launcher from "./pod/launcher.sh";

/** Each pod starts its own share of the tasks when the lead says so. */
export const plain: Runtime = {
  ...remoteShellRuntime,
  summary: "runs the command in every pod, with no launcher.",
  scripts: { ...remoteScripts, "launcher.sh": launcher },
};
