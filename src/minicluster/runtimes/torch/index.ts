import { remoteScripts } from "../../pod/remote/scripts.ts";
import { flagSetting, numberSetting, textSetting } from "../../pod/setting.ts";
import { gpusOf, hasClaims } from "../limits.ts";
import { keyAndPolicy, remoteShellRuntime } from "../remote-shell.ts";
import type { Runtime } from "../runtime.ts";
import launcher from "./pod/launcher.sh";
import python from "./pod/python.sh";

/** Each pod starts its own tasks, or its own `torchrun`, with the variables from which PyTorch forms a process group. */
export const torch: Runtime = {
  ...remoteShellRuntime,
  summary: "does the same, with the variables that PyTorch and `torchrun` need to form one group.",
  children: keyAndPolicy("torch"),
  scripts: { ...remoteScripts, "launcher.sh": launcher, "python.sh": python },
  settings: {
    ...remoteShellRuntime.settings,
    tasks: numberSetting("`tasks`, or else one for each GPU, or else one for each pod.", (plan) =>
      plan.spec.tasks > 1 ? plan.spec.tasks : plan.initialSize * (gpusOf(plan) ?? 1),
    ),
    countsGpus: flagSetting(
      "Whether the GPUs come from resource claims, so that the lead counts its own to find the number of tasks.",
      (plan) => plan.spec.tasks <= 1 && !gpusOf(plan) && hasClaims(plan),
    ),
    taskVariables: textSetting("PyTorch's names.", () => "RANK WORLD_SIZE LOCAL_RANK"),
    launcherKillsAtOnce: flagSetting("`torchrun` does.", () => true),
    spared: textSetting(
      "A script's `torchrun`, which would pass the signal on a second time.",
      () => "/torchrun( |$)| torch\\.distributed\\.(run|launch)",
    ),
  },
};
