import { ExpressionError } from "./error.ts";
import { evaluateFormula } from "./formula.ts";
import type { Jobs } from "./functions.ts";
import { shown } from "./operators.ts";
import { parseTemplate } from "./template.ts";

/** Throws an `ExpressionError` where the jobs give it no truth value. */
export type StateExpression = (jobs: Jobs) => boolean;

export const noJobs: Jobs = { Pending: [], Running: [], Success: [], Failed: [] };

/** Like Frisbee's admission, it tries the expression once, before any job. */
export function compileState(source: string): StateExpression {
  const template = parseTemplate(source);
  const expression: StateExpression = (jobs) => {
    const value = evaluateFormula(template(jobs));
    if (typeof value !== "boolean") throw new ExpressionError(`it gives ${shown(value)}, not true or false`);
    return value;
  };
  expression(noJobs);
  return expression;
}
