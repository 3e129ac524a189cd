import { fixedSizeRuntime } from "../fixed-size.ts";
import type { Runtime } from "../runtime.ts";

/** Each pod starts its own share of the tasks when the lead says so. */
export const plain: Runtime = {
  ...fixedSizeRuntime,
  summary: "runs the command in every pod, with no launcher.",
};
