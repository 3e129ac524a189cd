import { ExpressionError } from "../../schema/expression.ts";
import type { Phase } from "../lifecycle.ts";

/** The names of an object's jobs in each phase, sorted. */
export type Jobs = Record<Phase, string[]>;

export type TemplateValue =
  number | string | boolean | null | TemplateValue[] | { [key: string]: TemplateValue };

/** What `.` stands for: the jobs in a state expression, and `inputs` in a Template. */
export type Scope = Partial<Jobs> & { inputs?: TemplateValue };

export interface TemplateFunction {
  arity: [min: number, max: number];
  apply: (args: TemplateValue[], scope: Scope) => TemplateValue;
}

function isCollection(value: TemplateValue | undefined): value is Extract<TemplateValue, object> {
  return typeof value === "object" && value !== null;
}

export function isTrue(value: TemplateValue | undefined): boolean {
  return isCollection(value) ? Object.keys(value).length > 0 : !!value;
}

/** Writes a value as Go does. */
export function print(value: TemplateValue): string {
  if (Array.isArray(value)) return `[${value.map(print).join(" ")}]`;
  if (!isCollection(value)) return String(value ?? "<no value>");
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `map[${entries.map(([key, each]) => `${key}:${print(each)}`).join(" ")}]`;
}

function lengthOf([value]: TemplateValue[]): number {
  if (typeof value === "string") return value.length;
  if (isCollection(value)) return Object.keys(value).length;
  throw new ExpressionError(`${value} is neither text nor a list`);
}

function entryOf(collection: TemplateValue | undefined, key: string | number): TemplateValue | undefined {
  const isValid =
    isCollection(collection) && typeof key === (Array.isArray(collection) ? "number" : "string");
  return isValid && Object.hasOwn(collection, key)
    ? (Reflect.get(collection, key) as TemplateValue)
    : undefined;
}

function compare(left: TemplateValue | undefined, right: TemplateValue | undefined): number {
  if (
    typeof left !== typeof right ||
    typeof left === "object" ||
    typeof right === "object" ||
    left === undefined ||
    right === undefined
  )
    throw new ExpressionError("only two numbers, texts or truths can be compared");
  return left === right ? 0 : left < right ? -1 : 1;
}

function comparison(holds: (order: number) => boolean): TemplateFunction {
  return { arity: [2, 2], apply: ([left, right]) => holds(compare(left, right)) };
}

function itemAt([collection, key]: TemplateValue[]): TemplateValue {
  const found = entryOf(collection, key as string | number);
  if (found === undefined)
    throw new ExpressionError("index needs a list, and a position within it, or a map and one of its keys");
  return found;
}

function jobsIn(scope: Scope, phase: Phase): string[] {
  const names = scope[phase];
  if (!names) throw new ExpressionError("a Template has .inputs, and no jobs");
  return names;
}

function inputAt(name: string, { inputs }: Scope): TemplateValue {
  const found = name.split(".").slice(2).reduce(entryOf, inputs);
  if (found === undefined) throw new ExpressionError(`there is no ${name}`);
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
const functions = new Map<string, TemplateFunction>([
  ...Object.entries(phases).flatMap(([word, phase]): [string, TemplateFunction][] => [
    [`.Num${word}Jobs`, { arity: [0, 0], apply: (_, scope) => jobsIn(scope, phase).length }],
    [`.List${word}Jobs`, { arity: [0, 0], apply: (_, scope) => jobsIn(scope, phase) }],
    [`.Is${word}`, { arity: [0, Infinity], apply: (names, scope) => areAllIn(names, jobsIn(scope, phase)) }],
  ]),
  ["len", { arity: [1, 1], apply: lengthOf }],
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

export function functionNamed(name: string): TemplateFunction | undefined {
  if (/^\.inputs(\.|$)/.test(name)) return { arity: [0, 0], apply: (_, scope) => inputAt(name, scope) };
  return functions.get(name);
}
