import { RE2JS, RE2JSException } from "re2js";
import { ExpressionError } from "./error.ts";

export type Pattern = RE2JS;

/** Counted repeats are written out, so a short pattern can be a long program. */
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

/** RE2 takes time in proportion to this, at worst. A million is some tens of milliseconds. */
export function searchCost(pattern: Pattern, text: string): number {
  return pattern.programSize() * text.length;
}

/** In text whose beginning was cut off, the first character is only context, so that `^` cannot match there. */
export function isFound(pattern: Pattern, text: string, isCut = false): boolean {
  return isCut ? pattern.matcher(text).find(1) : pattern.test(text);
}
