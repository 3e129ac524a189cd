import { Cron } from "croner";
import { durationForm, durationMs } from "../schema/duration.ts";
import { ExpressionError, quoted } from "../schema/expression.ts";

/**
 * A cron schedule: it returns the first scheduled time, or tick, after `after`. `@every` counts from
 * `origin`.
 */
export type CronSchedule = (after: number, origin: number) => number;

interface Field {
  name: string;
  min: number;
  max: number;
  words?: string;
}

const fields: Field[] = [
  { name: "minute", min: 0, max: 59 },
  { name: "hour", min: 0, max: 23 },
  { name: "day of the month", min: 1, max: 31 },
  { name: "month", min: 1, max: 12, words: "jan feb mar apr may jun jul aug sep oct nov dec" },
  { name: "day of the week", min: 0, max: 6, words: "sun mon tue wed thu fri sat" },
];

const descriptors = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);

function valueOf(text: string, { name, min, max, words }: Field): number {
  const value = /^\d+$/.test(text)
    ? Number(text)
    : min + (words?.split(" ").indexOf(text.toLowerCase()) ?? -1);
  if (value >= min && value <= max) return value;
  throw new ExpressionError(`the ${name} must be from ${min} to ${max}, not ${quoted(text)}`);
}

/** Expands one item of a comma-separated field to its values, or to `*` if it allows every value. */
function expand(item: string, field: Field): (number | "*")[] {
  const [, star, from, to, step] = /^(?:([*?])|(\w+)(?:-(\w+))?)(?:\/(0*[1-9]\d*))?$/.exec(item) ?? [];
  if (!star && !from) throw new ExpressionError(`the ${field.name} ${quoted(item)} cannot be read`);
  const stride = Number(step ?? 1);
  if (star && stride === 1) return ["*"];
  const first = from ? valueOf(from, field) : field.min;
  const last = to ? valueOf(to, field) : step ? field.max : first;
  if (last < first) throw new ExpressionError(`the ${field.name} range ${quoted(item)} runs backwards`);
  return Array.from(
    { length: Math.floor((last - first) / stride) + 1 },
    (_, index) => first + index * stride,
  );
}

/**
 * Rewrites each field of a cron line as a plain list of values. croner accepts more syntax than robfig/cron
 * and reads steps differently, so it is given only such lists.
 */
function expandToLists(line: string): string {
  const parts = (descriptors.get(line) ?? line).split(/\s+/);
  if (parts.length !== fields.length)
    throw new ExpressionError(`must be five fields, a name such as @daily, or @every, not ${quoted(line)}`);
  const lists = fields.map((field, index) =>
    (parts[index] ?? "").split(",").flatMap((item) => expand(item, field)),
  );
  return lists.map((list) => (list.includes("*") ? "*" : [...new Set(list)].join(","))).join(" ");
}

function every(text: string): CronSchedule {
  const ms = durationMs(text);
  if (ms === undefined) throw new ExpressionError(`@every needs ${durationForm}, not ${quoted(text)}`);
  const interval = Math.max(1, Math.floor(ms / 1000)) * 1000;
  return (after, origin) => origin + (Math.max(0, Math.floor((after - origin) / interval)) + 1) * interval;
}

function checkedZone(timeZone: string | undefined): string | undefined {
  if (timeZone === undefined || timeZone === "Local") return undefined;
  try {
    return new Intl.DateTimeFormat("en", { timeZone: timeZone || "UTC" }).resolvedOptions().timeZone;
  } catch (cause) {
    throw new ExpressionError(`the time zone ${quoted(timeZone)} is unknown`, { cause });
  }
}

/** Reads the standard syntax of robfig/cron, which Frisbee uses. */
export function parseCron(source: string): CronSchedule {
  const [, zone, line = ""] = /^(?:(?:CRON_)?TZ=(\S*)\s+)?(.*)$/s.exec(source.trim()) ?? [];
  const timezone = checkedZone(zone);
  if (line.startsWith("@every ")) return every(line.slice("@every ".length).trim());
  const calendar = new Cron(expandToLists(line), { timezone });
  if (!calendar.nextRun(new Date(0)))
    throw new ExpressionError(`${quoted(line)} names a day that never comes`);
  return (after) => calendar.nextRun(new Date(after))?.getTime() ?? Infinity;
}

/** The last tick in `(after, now]`. The search goes back from now, so it stays short after a long outage. */
export function latestTick(
  ticks: CronSchedule,
  after: number,
  now: number,
  origin: number,
): number | undefined {
  if (ticks(after, origin) > now) return undefined;
  let span = 1000;
  while (now - span > after && ticks(now - span, origin) > now) span *= 4;
  let latest = ticks(Math.max(after, now - span), origin);
  for (let next = ticks(latest, origin); next <= now && next > latest; next = ticks(latest, origin))
    latest = next;
  return latest;
}
