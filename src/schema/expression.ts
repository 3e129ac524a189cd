import type { Problem } from "./rules.ts";

/**
 * A user's pattern, expression or cron line is wrong. The message is written to be shown after the field's
 * name.
 */
export class ExpressionError extends Error {}

/** How deeply an expression may nest, which bounds the parsers' recursion. */
const maximumDepth = 32;

export function nextDepth(depth: number): number {
  if (depth >= maximumDepth) throw new ExpressionError(`it nests deeper than ${maximumDepth} levels`);
  return depth + 1;
}

export function quoted(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

/** Parses a field if it is set. If the field is invalid, it records the problem and returns `undefined`. */
export type Reader = <I, O>(
  path: Problem["path"],
  input: I | undefined | null,
  parse: (input: I) => O,
) => O | undefined;

/** Makes a reader that adds to `problems`. Its paths start at `root`. */
export function readerInto(problems: Problem[], root: Problem["path"] = ["spec"]): Reader {
  return (path, input, parse) => {
    try {
      return input === undefined || input === null ? undefined : parse(input);
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      problems.push({ path: [...root, ...path], message: error.message });
      return undefined;
    }
  };
}
