// The entry point of the script `helper.js`: the agent's helpers, with those of the runtimes.
import { commonHelpers } from "../../agent/helpers/common.ts";
import { runHelper } from "../../agent/helpers/run.ts";
import { initialProgram } from "./flux/agent/initial-program.ts";
import { python, watchedPython } from "./torch/agent/python.ts";

void runHelper({
  ...commonHelpers,
  "initial-program": initialProgram,
  python,
  "watched-python": watchedPython,
});
