import type { Phase } from "../lifecycle.ts";
import { ExpressionError } from "./error.ts";

/** The names of a Call's jobs in each phase, sorted. */
export type Jobs = Record<Phase, string[]>;

export type TemplateValue = number | string | boolean | string[];

export interface TemplateFunction {
  arity: [min: number, max: number];
  apply: (args: TemplateValue[], jobs: Jobs) => TemplateValue;
}

export function isTrue(value: TemplateValue | undefined): boolean {
  return Array.isArray(value) ? value.length > 0 : !!value;
}

export function print(value: TemplateValue): string {
  return Array.isArray(value) ? `[${value.join(" ")}]` : String(value);
}

function asStringOrList(value: TemplateValue | undefined): string | string[] {
  if (typeof value === "string" || Array.isArray(value)) return value;
  throw new ExpressionError(`${value} is neither text nor a list`);
}

function compare(left: TemplateValue | undefined, right: TemplateValue | undefined): number {
  if (typeof left !== typeof right || typeof left === "object" || left === undefined || right === undefined)
    throw new ExpressionError("only two numbers, texts or truths can be compared");
  return left === right ? 0 : left < right ? -1 : 1;
}

function comparison(holds: (order: number) => boolean): TemplateFunction {
  return { arity: [2, 2], apply: ([left, right]) => holds(compare(left, right)) };
}

function itemAt([list, position]: TemplateValue[]): string {
  const found = Array.isArray(list) && typeof position === "number" ? list[position] : undefined;
  if (found === undefined) throw new ExpressionError("index needs a list, and a position within it");
  return found;
}

function areAllIn(names: TemplateValue[], members: string[]): boolean {
  if (names.some((name) => typeof name !== "string"))
    throw new ExpressionError("a job's name must be in quotes");
  return names.every((name) => members.includes(name as string));
}

const phases = { Pending: "Pending", Running: "Running", Successful: "Success", Failed: "Failed" } as const;

/**
 * Every function that a template can call inside `{{ }}`, except `and` and `or`, which template.ts handles.
 */
export const functions = new Map<string, TemplateFunction>([
  ...Object.entries(phases).flatMap(([word, phase]): [string, TemplateFunction][] => [
    [`.Num${word}Jobs`, { arity: [0, 0], apply: (_, jobs) => jobs[phase].length }],
    [`.List${word}Jobs`, { arity: [0, 0], apply: (_, jobs) => jobs[phase] }],
    [`.Is${word}`, { arity: [0, Infinity], apply: (names, jobs) => areAllIn(names, jobs[phase]) }],
  ]),
  ["len", { arity: [1, 1], apply: ([value]) => asStringOrList(value).length }],
  ["index", { arity: [2, 2], apply: itemAt }],
  ["not", { arity: [1, 1], apply: ([value]) => !isTrue(value) }],
  [
    "eq",
    { arity: [2, Infinity], apply: ([left, ...rest]) => rest.some((right) => compare(left, right) === 0) },
  ],
  ["ne", comparison((order) => order !== 0)],
  ["lt", comparison((order) => order < 0)],
  ["le", comparison((order) => order <= 0)],
  ["gt", comparison((order) => order > 0)],
  ["ge", comparison((order) => order >= 0)],
]);
