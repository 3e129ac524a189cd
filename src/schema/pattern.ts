import { RE2JS, RE2JSException } from "re2js";
import { ExpressionError } from "./expression.ts";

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

/** What the named groups of a pattern matched. */
export type Groups = Record<string, string>;

/**
 * Finds the pattern's first match in `text`, or returns false. If the start of the text was cut off, the search
 * begins at the second character, so that `^` cannot match at the cut.
 */
export function findGroups(pattern: Pattern, text: string, isCut = false): Groups | false {
  if (!isCut && Object.keys(pattern.namedGroups()).length === 0) return pattern.test(text) && {};
  const matcher = pattern.matcher(text);
  if (!matcher.find(Number(isCut))) return false;
  return Object.fromEntries(
    Object.entries(matcher.getNamedGroups()).map(([name, value]) => [name, value ?? ""]),
  );
}
