import { ExpressionError, quoted } from "../../schema/expression.ts";
import { compilePattern, findGroups, searchCost } from "../../schema/pattern.ts";

/** `null` is what `a ? b` gives when `a` is false. */
export type Value = number | string | boolean | null | Value[];

type Binary = (left: Value, right: () => Value) => Value;

export function describeValue(value: Value): string {
  if (Array.isArray(value)) return "a list";
  return typeof value === "string" ? `the text ${quoted(value)}` : String(value);
}

function number(value: Value): number {
  if (typeof value !== "number") throw new ExpressionError(`${describeValue(value)} is not a number`);
  return value;
}

function asBoolean(value: Value): boolean {
  if (typeof value !== "boolean")
    throw new ExpressionError(`${describeValue(value)} is neither true nor false`);
  return value;
}

function asInt64(value: Value): bigint {
  if (!Number.isFinite(number(value))) throw new ExpressionError(`${describeValue(value)} has no bits`);
  return BigInt.asIntN(64, BigInt(Math.trunc(number(value))));
}

function equal(left: Value, right: Value): boolean {
  if (!Array.isArray(left) || !Array.isArray(right)) return left === right;
  return left.length === right.length && left.every((item, index) => equal(item, right[index] ?? null));
}

function matches(text: Value, source: Value): boolean {
  if (typeof text !== "string" || typeof source !== "string" || source.length > 1024)
    throw new ExpressionError("=~ and !~ need text, and a pattern of at most 1024 characters");
  const pattern = compilePattern(source);
  if (pattern.programSize() > 500 || searchCost(pattern, text) > 1_000_000)
    throw new ExpressionError(`the pattern ${quoted(source)} costs too much to match`);
  return !!findGroups(pattern, text);
}

const arithmetic =
  (apply: (a: number, b: number) => number): Binary =>
  (left, right) =>
    apply(number(left), number(right()));

const bitwise =
  (apply: (a: bigint, b: bigint) => bigint): Binary =>
  (left, right) =>
    Number(apply(asInt64(left), asInt64(right())));

const shift = (apply: (a: bigint, b: bigint) => bigint): Binary =>
  bitwise((a, b) => (b < 0n || b > 63n ? 0n : BigInt.asUintN(64, apply(BigInt.asUintN(64, a), b))));

const ordering =
  (apply: (a: number | string, b: number | string) => boolean): Binary =>
  (left, readRight) => {
    const right = readRight();
    if (typeof left === "string" && typeof right === "string") return apply(left, right);
    return apply(number(left), number(right));
  };

const add: Binary = (left, readRight) => {
  const right = readRight();
  if (typeof left === "string" || typeof right === "string") return `${String(left)}${String(right)}`;
  return number(left) + number(right);
};

const isIn: Binary = (left, right) => [right()].flat().some((item) => equal(left, item));

export const prefixOperators: Record<string, (value: Value) => Value> = {
  "!": (value) => !asBoolean(value),
  "-": (value) => -number(value),
  "~": (value) => Number(~asInt64(value)),
};

/** govaluate's binary operators, from the lowest precedence to the highest. All are left-associative. */
export const precedenceLevels: Record<string, Binary>[] = [
  {
    "?": (left, right) => (asBoolean(left) ? right() : null),
    ":": (left, right) => left ?? right(),
    "??": (left, right) => left ?? right(),
  },
  { "||": (left, right) => asBoolean(left) || asBoolean(right()) },
  { "&&": (left, right) => asBoolean(left) && asBoolean(right()) },
  {
    "==": (left, right) => equal(left, right()),
    "!=": (left, right) => !equal(left, right()),
    "<": ordering((a, b) => a < b),
    "<=": ordering((a, b) => a <= b),
    ">": ordering((a, b) => a > b),
    ">=": ordering((a, b) => a >= b),
    "=~": (left, right) => matches(left, right()),
    "!~": (left, right) => !matches(left, right()),
    in: isIn,
    IN: isIn,
  },
  { "&": bitwise((a, b) => a & b), "|": bitwise((a, b) => a | b), "^": bitwise((a, b) => a ^ b) },
  { "<<": shift((a, b) => a << b), ">>": shift((a, b) => a >> b) },
  { "+": add, "-": arithmetic((a, b) => a - b) },
  { "*": arithmetic((a, b) => a * b), "/": arithmetic((a, b) => a / b), "%": arithmetic((a, b) => a % b) },
  { "**": arithmetic((a, b) => a ** b) },
];
