import type * as z from "zod";
import { matching } from "./fields.ts";

const unitNs: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 36e11 };
const term = "([0-9]+(?:\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|ms|s|m|h)";
const pattern = new RegExp(`^(?:${term})+$`);

export const durationForm = "a duration, such as 90s or 1h30m";

/** The schema of a duration in Go's format, which has no unit for days. */
export function duration(): z.ZodString {
  return matching(pattern, durationForm, 64);
}

/**
 * Parses a duration into milliseconds. Returns `undefined` if the text is invalid, or is over Go's limit of
 * 292 years.
 */
export function durationMs(text: string): number | undefined {
  if (!pattern.test(text)) return undefined;
  const terms = [...text.matchAll(new RegExp(term, "g"))];
  // Each term is rounded to whole nanoseconds, or 32.3m would come to a little less than 1,938 seconds.
  const ns = terms.reduce(
    (sum, [, amount, unit = ""]) => sum + Math.round(Number(amount) * (unitNs[unit] ?? 0)),
    0,
  );
  return ns < 2 ** 63 ? ns / 1e6 : undefined;
}
