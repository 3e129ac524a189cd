import { RE2JS, RE2JSException } from "re2js";
import { ExpressionError } from "./error.ts";

export type Pattern = RE2JS;

/** RE2 expands repeats such as `a{1000}`, so a short pattern can compile to a large program. */
const maximumProgramSize = 20_000;

export function compilePattern(source: string): Pattern {
  try {
    const pattern = RE2JS.compile(source);
    if (pattern.programSize() <= maximumProgramSize) return pattern;
  } catch (cause) {
    if (!(cause instanceof RE2JSException)) throw cause;
    const reason = cause.message.replace("error parsing regexp: ", "").slice(0, 200);
    throw new ExpressionError(`is not an RE2 pattern: ${reason}`, { cause });
  }
  throw new ExpressionError(
    `is too large once its repeats are written out: over ${maximumProgramSize} steps`,
  );
}

/**
 * The worst-case cost of a search. RE2's time is proportional to it, and a million takes some tens of
 * milliseconds.
 */
export function searchCost(pattern: Pattern, text: string): number {
  return pattern.programSize() * text.length;
}

/**
 * Whether the pattern matches anywhere in `text`. If the start of the text was cut off, the search begins at
 * the second character, so that `^` cannot match at the cut.
 */
export function isFound(pattern: Pattern, text: string, isCut = false): boolean {
  return isCut ? pattern.matcher(text).find(1) : pattern.test(text);
}
