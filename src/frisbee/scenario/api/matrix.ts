import { parse as parseYaml } from "yaml";
import type * as z from "zod";
import { ExpressionError } from "../../../schema/expression.ts";
import { describeProblems } from "../../../schema/parse-spec.ts";
import { type Problem, problemsOf } from "../../../schema/rules.ts";
import type { Action, Variable } from "./spec.ts";
import { bodyField } from "./spec.ts";

/** A matrix makes one child for each combination of its variables' values. Each combination is called a point. */

export function pointCount({ matrix = [] }: Pick<Action, "matrix">): number {
  return matrix.reduce((count, { values }) => count * values.length, 1);
}

/** Each variable with the place of its value at one point. The last variable changes fastest. */
export function placesAt(
  { matrix = [] }: Pick<Action, "matrix">,
  index: number,
): (Variable & { place: number })[] {
  return matrix.map((variable, position) => {
    const stride = pointCount({ matrix: matrix.slice(position + 1) });
    return { ...variable, place: Math.floor(index / stride) % variable.values.length };
  });
}

/** The environment of one point. */
export function variablesAt(action: Pick<Action, "matrix">, index: number): Record<string, string> {
  return Object.fromEntries(
    placesAt(action, index).map(({ name, values, place }) => [name, String(values[place])]),
  );
}

/** Describes one point for a message, as in `SIZE=4 MODE=fast`. */
export function describePoint(action: Pick<Action, "matrix">, index: number): string {
  return Object.entries(variablesAt(action, index))
    .map((pair) => pair.join("="))
    .join(" ");
}

/** The fields of the body that a variable sets, each with its values. */
export function fieldsOf({ field, values, linked = [] }: Variable): { field: string; values: unknown[] }[] {
  return [...(field ? [{ field, values }] : []), ...linked];
}

export function pathOfField(field: string): string[] {
  // A key with dots in it, such as that of a GPU limit, is written in brackets.
  return [...field.matchAll(/\[([^\]]+)\]|([^.[\]]+)/g)].map(
    ([, inBrackets, plain]) => inBrackets ?? plain ?? "",
  );
}

/** For the checker's `untypedUse`: a matrix's values are text, unless their `field` is the input of a Template. */
export function matrixUse(path: Problem["path"], scenario: object): "text" | "parameter" | undefined {
  if (!/^spec\.actions\.\d+\.matrix\.\d+\.(linked\.\d+\.)?values\.\d+$/.test(path.join(".")))
    return undefined;
  const variable = path
    .slice(0, -2)
    .reduce<object>((node, step) => Reflect.get(node, step) as object, scenario);
  return /^\[?inputs\b/.test(String((variable as Variable).field)) ? "parameter" : "text";
}

function withValue(node: unknown, [step, ...rest]: string[], value: unknown): unknown {
  if (step === undefined) return value;
  if (Array.isArray(node)) {
    if (!/^\d+$/.test(step) || Number(step) >= node.length)
      throw new ExpressionError(`the list has no entry ${step}`);
    return node.with(Number(step), withValue(node[Number(step)], rest, value));
  }
  const own = new Map(Object.entries(node ?? {}));
  if (node !== undefined && typeof node !== "object") throw new ExpressionError(`there is no field ${step}`);
  return Object.fromEntries(own.set(step, withValue(own.get(step), rest, value)));
}

/**
 * Converts a number or a boolean to text, or text to what YAML would read it as. A matrix's value reaches the
 * environment as text, so a field may take either form.
 */
function inOtherType(value: unknown): unknown {
  if (typeof value !== "string") return String(value);
  if (/^-?\d+$/.test(value)) return Number(value);
  // The CLI keeps a value such as `1e3` or `yes` as it was written.
  return /^[-+]?[\w.][-+\w.]{0,30}$/.test(value) ? parseYaml(value, { version: "1.1" }) : value;
}

/** A body with the fields of one point set. It throws an `ExpressionError` if the result is invalid. */
export function bodyAt<Body>(action: Action, index: number, schema: z.ZodType<Body>): Body {
  const own = action[bodyField(action.action)];
  const settings = placesAt(action, index).flatMap((variable) =>
    fieldsOf(variable).map(({ field, values }) => ({
      path: pathOfField(field),
      value: values[variable.place],
    })),
  );
  if (settings.length === 0) return own as Body;
  const parse = (): z.ZodSafeParseResult<Body> =>
    schema.safeParse(settings.reduce<unknown>((body, { path, value }) => withValue(body, path, value), own));
  let result = parse();
  const mistyped = settings.filter(({ path }) =>
    result.error?.issues.some((issue) => issue.path.join() === path.join() && issue.code === "invalid_type"),
  );
  for (const setting of mistyped) setting.value = inOtherType(setting.value);
  if (mistyped.length > 0) result = parse();
  if (result.error) throw new ExpressionError(describeProblems(problemsOf(result.error)));
  return result.data;
}
