import { TerminalError } from "../../errors.ts";
import { describePoint, variablesAt } from "../api/matrix.ts";
import type { Action } from "../api/spec.ts";
import { joinOutputs } from "../api/step-types.ts";
import type { Step } from "../api/steps.ts";
import { stepNamed } from "../api/steps.ts";

/** Linux starts no program that has a variable of this size, counting its name and the equals sign. */
const maximumVariableBytes = 128 * 1024;

const remedy = "pass large results through a claim";

function outputsOf({ action, record: { children = [] } }: Step): Record<string, string> {
  // The record of a child that succeeded has a message only if some of its outputs were left out.
  const lossy = children.findIndex(({ phase, message }) => phase === "Success" && message);
  const point = action.matrix && lossy >= 0 ? `at ${describePoint(action, lossy)}, ` : "";
  if (lossy >= 0)
    throw new TerminalError(
      `the outputs of ${action.name} are incomplete: ${point}${children[lossy]?.message}; ${remedy}`,
    );
  return joinOutputs(
    children.flatMap(({ phase, outputs }, index) =>
      phase === "Success" ? [{ ...variablesAt(action, index), ...outputs }] : [],
    ),
  );
}

/**
 * The variables that a step gets from the actions in its `use`. Those of a matrix come with their points' values.
 * It throws a `TerminalError` if they cannot all arrive whole, since the work would take a missing value for an empty one.
 */
export function usedOutputs(steps: Step[], { use = [] }: Action): Record<string, string> {
  const own = use.flatMap((step) =>
    Object.entries(outputsOf(stepNamed(steps, step))).map(([name, value]) => ({ step, name, value })),
  );
  // Where several actions give one name, each value is also there under its action's name.
  const shared = own
    .filter(({ step, name }) => own.some((other) => other.name === name && other.step !== step))
    .map(({ step, name, value }) => ({
      step,
      name: `${step.toUpperCase().replace(/^(?=\d)|-/g, "_")}_${name}`,
      value,
    }));
  for (const { step, name, value } of [...own, ...shared]) {
    const bytes = Buffer.byteLength(`${name}=${value}`);
    if (bytes >= maximumVariableBytes)
      throw new TerminalError(
        `${name} of ${step} takes ${bytes} bytes, and Linux limits a variable to 128 KiB; \`muster report -o csv\` has the values, or ${remedy}`,
      );
  }
  return Object.fromEntries([...shared, ...own].map(({ name, value }) => [name, value]));
}
