import { ExpressionError } from "../../schema/expression.ts";
import type { Jobs } from "./functions.ts";
import { evaluateFormula } from "./govaluate.ts";
import { describeValue } from "./operators.ts";
import { parseTemplate } from "./template.ts";

/**
 * Evaluates a `state` condition. Throws an `ExpressionError` if the result for these jobs is not true or
 * false.
 */
export type StateExpression = (jobs: Jobs) => boolean;

export const noJobs: Jobs = { Pending: [], Running: [], Success: [], Failed: [] };

/**
 * Compiles a `state` condition: a Go template whose output is a govaluate expression. Like Frisbee's
 * admission webhook, this evaluates it once with no jobs, to find mistakes early.
 */
export function compileState(source: string): StateExpression {
  const template = parseTemplate(source);
  const expression: StateExpression = (jobs) => {
    const value = evaluateFormula(template(jobs));
    if (typeof value !== "boolean")
      throw new ExpressionError(`it gives ${describeValue(value)}, not true or false`);
    return value;
  };
  expression(noJobs);
  return expression;
}
