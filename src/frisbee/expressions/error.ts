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
