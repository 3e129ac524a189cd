import { InvalidArgumentError, Option } from "commander";
import { durationMs } from "../../schema/duration.ts";
import { ExpressionError } from "../../schema/expression.ts";
import { type LabelSelector, parseSelector } from "../../schema/label-selector.ts";

/** The parsers of the flags that choose work from a list. */

/** Reads a duration that may begin with days. A bare number is refused, since tools disagree on its unit. */
function ageMs(text: string): number | undefined {
  const [, days, rest = text] = /^(\d{1,5})d(.*)$/.exec(text) ?? [];
  const ms = days && !rest ? 0 : durationMs(rest);
  return ms === undefined ? undefined : Number(days ?? 0) * 86_400_000 + ms;
}

/** Reads an age, and gives the time that lies so far back. */
export function timeAgo(text: string, now = Date.now()): number {
  const ms = ageMs(text);
  if (ms !== undefined) return now - ms;
  throw new InvalidArgumentError("It must be a duration with a unit, such as 30m, 12h or 7d.");
}

/** The latest moment at which the local clock showed HH:MM. */
function lastShown(text: string, now: number): number | undefined {
  const [, hours, minutes] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  if (!hours) return undefined;
  const time = new Date(now);
  if (time.setHours(Number(hours), Number(minutes), 0, 0) > now) time.setDate(time.getDate() - 1);
  return time.getTime();
}

/** Reads a date with an optional time, which is local unless it has a zone. */
function dateTime(text: string): number | undefined {
  const [, date, clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d.*))?$/.exec(text) ?? [];
  // JavaScript would take the 30th of February for a day in March.
  if (!date || !new Date(date).toJSON()?.startsWith(date)) return undefined;
  const time = Date.parse(`${date}T${clock}`);
  return Number.isNaN(time) ? undefined : time;
}

/** Reads an age, a time of day or a date. */
export function pastTime(text: string, now = Date.now()): number {
  const time = ageMs(text) === undefined ? (lastShown(text, now) ?? dateTime(text)) : timeAgo(text, now);
  if (time === undefined)
    throw new InvalidArgumentError(
      "It must be a duration such as 12h or 7d, or a time such as 18:00, 2026-03-01 or 2026-03-01T18:00.",
    );
  if (time > now) throw new InvalidArgumentError("It must not be in the future.");
  return time;
}

/** Several selectors must all hold. If the last replaced the others, `delete` would take more than was meant. */
function selector(text: string, earlier?: LabelSelector): LabelSelector {
  try {
    const all = [earlier, parseSelector(text)];
    return { matchExpressions: all.flatMap((each) => each?.matchExpressions ?? []) };
  } catch (error) {
    throw error instanceof ExpressionError
      ? new InvalidArgumentError(`It is refused: ${error.message}.`)
      : error;
  }
}

export function selectorOption(description: string): Option {
  return new Option("-l, --selector <labels>", description).argParser(selector);
}
