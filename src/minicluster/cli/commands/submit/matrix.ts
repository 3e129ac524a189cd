import { basename } from "node:path";
import type { SweepVariable } from "../../../../commands.ts";
import type { Work } from "./manifest.ts";

const namesOfSizes = /^(n|np|(n|num_?)?(nodes|pods|tasks|procs|ranks|cpus|gpus)|size)$/i;

function mistakeIn(variable: SweepVariable, { args, script = "" }: Work): string | undefined {
  const { name, field } = variable;
  const values = variable.values.map(String);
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
  if (namesOfSizes.test(name) && !field && !isMentioned)
    return `${name} only sets a variable, and not the pods or tasks; for a scaling study, give -N a list such as 1,2,4`;
  return undefined;
}

/** Warnings about `--matrix` flags that are unlikely to do what was meant. */
export function matrixWarnings(matrix: SweepVariable[], work: Work): string[] {
  return matrix
    .flatMap((variable) => mistakeIn(variable, work) ?? [])
    .map((mistake) => `--matrix: ${mistake}`);
}
