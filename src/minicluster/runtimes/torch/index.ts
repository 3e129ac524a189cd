import { gpusOf, hasClaims } from "../../plan/limits.ts";
import { fixedSizeRuntime, keyAndPolicy } from "../fixed-size.ts";
import { portsOf } from "../network.ts";
import type { Runtime } from "../runtime.ts";
import type { TorchSettings } from "./agent/variables.ts";

/** Each pod starts its own tasks, or its own `torchrun`, with the variables from which PyTorch forms a process group. */
export const torch: Runtime = {
  ...fixedSizeRuntime,
  children: keyAndPolicy("torch"),
  ports: (plan) => [portsOf(plan).runtime],
  // By default there is a task for each GPU, or else for each pod.
  settings(plan) {
    const { spec, initialSize } = plan;
    const ofRuntime: TorchSettings = {
      countsGpus: spec.tasks <= 1 && !gpusOf(plan) && hasClaims(plan),
      masterPort: portsOf(plan).runtime,
      isLauncher: plan.mode === "launcher",
    };
    const tasks = spec.tasks > 1 ? spec.tasks : initialSize * (gpusOf(plan) ?? 1);
    // To the rest of the agent, a launcher is a script in the lead. Here it is each pod's one task.
    return { tasks, ofRuntime, ...(ofRuntime.isLauncher && { mode: "submit" }) };
  },
};
