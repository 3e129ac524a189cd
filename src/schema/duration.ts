import type * as z from "zod";
import { matching } from "./fields.ts";

const unitMs: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };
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
  const ms = terms.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (unitMs[unit] ?? 0), 0);
  return ms < 2 ** 63 / 1e6 ? ms : undefined;
}
