import type { Problem } from "../../schema/rules.ts";
import { ExpressionError } from "./error.ts";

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
