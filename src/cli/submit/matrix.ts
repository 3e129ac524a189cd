import { basename } from "node:path";
import { InvalidArgumentError } from "commander";
import { maximumPoints } from "../../frisbee/scenario/api/spec.ts";
import { shellName } from "../../schema/fields.ts";
import type { Work } from "./manifest.ts";

/** One `--matrix` flag. */
export interface MatrixVariable {
  name: string;
  values: string[];
}

/**
 * The values that a range such as `1..20`, or `0..10..5` with a step, stands for, or else the text itself. Leading
 * zeros keep their width.
 */
function expandRange(text: string): string[] {
  const [, first, last, step = "1"] =
    /^(-?\d{1,15})\.\.(-?\d{1,15})(?:\.\.([1-9]\d{0,14}))?$/.exec(text) ?? [];
  if (!first || !last) return [text];
  const length = Math.floor((Number(last) - Number(first)) / Number(step)) + 1;
  if (length < 1) throw new InvalidArgumentError(`The range ${text} must count upwards.`);
  if (length > maximumPoints) throw new InvalidArgumentError(`A sweep has at most ${maximumPoints} jobs.`);
  const width = first.startsWith("0") ? first.length : 0;
  return Array.from({ length }, (_, at) => String(Number(first) + at * Number(step)).padStart(width, "0"));
}

export function matrixVariable(text: string, earlier: MatrixVariable[] = []): MatrixVariable[] {
  const [, name = "", list = ""] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
  const values = list.split(",").flatMap(expandRange);
  if (name && !shellName.test(name))
    throw new InvalidArgumentError(
      `${name} is not the name of a variable; use letters, digits and underscores.`,
    );
  if (name && values.every(Boolean)) return [...earlier, { name, values }];
  throw new InvalidArgumentError("It must be NAME=a,b,c or NAME=1..20, with no empty value.");
}

const namesOfSizes = /^(n|np|(n|num_?)?(nodes|pods|tasks|procs|ranks|cpus|gpus)|size)$/i;

function slipIn({ name, values }: MatrixVariable, { args, script = "" }: Work): string | undefined {
  const [only = "", second] = values;
  const [, first, last] = /^\{?(\d+)(?:-|:|\.\.)(\d+)\}?$/.exec(only) ?? [];
  if (last && !second)
    return `${name} has the one value ${only}; for a range, write ${name}=${first}..${last}`;
  const unexpanded = values.find((value) => /\w\.\.-?\w/.test(value));
  if (unexpanded)
    return `${unexpanded} is taken as one value; a range has whole numbers, as in 1..20 or 0..10..5`;
  const reference = new RegExp(`\\$\\{?${name}\\b`);
  const hasShell = !!script || args.some((word) => /^(ba|da|z)?sh$/.test(basename(word)));
  if (!hasShell && args.some((word) => reference.test(word)))
    return `no shell expands $${name} in the program's arguments; use bash -c or --script`;
  const isMentioned = [...args, script].some((text) => new RegExp(`\\b${name}\\b`).test(text));
  if (namesOfSizes.test(name) && !isMentioned)
    return `${name} only sets a variable, and every job has the same pods and tasks; a scaling study is a Scenario`;
  return undefined;
}

/** Warnings about `--matrix` flags that are unlikely to do what was meant. */
export function matrixWarnings(matrix: MatrixVariable[], work: Work): string[] {
  return matrix.flatMap((variable) => slipIn(variable, work) ?? []).map((slip) => `--matrix: ${slip}`);
}
