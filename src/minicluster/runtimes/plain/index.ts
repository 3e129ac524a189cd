import { annotations } from "../../api/names.ts";
import { fixedSizeRuntime } from "../fixed-size.ts";
import type { Runtime } from "../runtime.ts";
import type { PlainSettings } from "./agent.ts";

/** Each pod starts its own share of the tasks when the lead says so. */
export const plain: Runtime = {
  ...fixedSizeRuntime,
  settings(plan) {
    const ofRuntime: PlainSettings = {
      isDefault: plan.spec.pod?.annotations?.[annotations.defaultRuntime] === "true",
    };
    return { ...fixedSizeRuntime.settings(plan), ofRuntime, areTasksIndependent: true };
  },
};
