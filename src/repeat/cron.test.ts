import fc from "fast-check";
import { expect, it } from "vitest";
import { forAll, textOf, unlessRefused } from "../../test/support/properties.ts";
import { ExpressionError } from "../schema/expression.ts";
import { latestTick, parseCron } from "./cron.ts";

const minute = 60_000;
const day = 1440 * minute;
const moment = fc.integer({ min: Date.UTC(2024, 0), max: Date.UTC(2034, 0) });

/** A field of a cron line: its text, and a function that tells whether it allows a value. */
function field(min, max) {
  const value = fc.integer({ min, max });
  const item = fc.tuple(value, value, fc.integer({ min: 2, max: 9 }), fc.nat(4)).map(([a, b, step, form]) => {
    const [low, high] = [Math.min(a, b), Math.max(a, b)];
    return [
      [`${a}`, a, a, 1],
      [`${low}-${high}`, low, high, 1],
      [`${low}-${high}/${step}`, low, high, step],
      [`${a}/${step}`, a, max, step],
      [`*/${step}`, min, max, step],
    ][form];
  });
  const list = fc.array(item, { minLength: 1, maxLength: 2 }).map((items) => ({
    text: items.map(([text]) => text).join(),
    allows: (n) => items.some(([, low, high, step]) => n >= low && n <= high && (n - low) % step === 0),
  }));
  return fc.oneof(fc.constant({ text: "*", allows: () => true }), list);
}

const fields = fc.tuple(field(0, 59), field(0, 23), field(1, 31), field(1, 12), field(0, 6));
const lineOf = (parts) => parts.map(({ text }) => text).join(" ");

/** Finds the next tick in UTC by trying each day of the next nine years, and each minute of a day that fits. */
function searchForTick([minutes, hours, days, months, weekdays], after) {
  for (let midnight = after - (after % day); midnight < after + 9 * 366 * day; midnight += day) {
    const date = new Date(midnight);
    const fits = [days.allows(date.getUTCDate()), weekdays.allows(date.getUTCDay())];
    // If both of these fields are given, it is enough that one fits.
    const isDay = days.text === "*" || weekdays.text === "*" ? !fits.includes(false) : fits.includes(true);
    if (!isDay || !months.allows(date.getUTCMonth() + 1)) continue;
    for (let n = 0; n < 1440; n++)
      if (midnight + n * minute > after && hours.allows(Math.floor(n / 60)) && minutes.allows(n % 60))
        return midnight + n * minute;
  }
}

it("the next tick is the first minute that the line allows, and a line that allows none is refused", () => {
  forAll(300, fields, moment, (parts, after) => {
    const ticks = unlessRefused(ExpressionError, () => parseCron(`TZ=UTC ${lineOf(parts)}`));
    expect(ticks?.(after, 0)).toBe(searchForTick(parts, after));
  });
});

it("ticks only go forwards while the clocks are changed", () => {
  const change = fc.constantFrom(
    ["Europe/Berlin", "2026-03-29T01:00Z"],
    ["Europe/Berlin", "2026-10-25T01:00Z"],
    ["America/New_York", "2026-11-01T06:00Z"],
    ["Australia/Lord_Howe", "2026-04-04T15:00Z"],
    ["America/Santiago", "2026-09-06T04:00Z"],
  );
  const offset = fc.integer({ min: -90, max: 90 });
  forAll(150, change, field(0, 59), field(0, 3), offset, ([zone, time], minutes, hours, offset) => {
    const after = Date.parse(time) + offset * minute;
    expect(parseCron(`TZ=${zone} ${minutes.text} ${hours.text} * * *`)(after, 0)).toBeGreaterThan(after);
  });
});

it("the latest tick is found in a few steps, however long ago the last run was", () => {
  const seconds = fc.integer({ min: 1, max: 100_000 });
  forAll(300, seconds, fc.nat(), (interval, elapsed) => {
    const ticks = parseCron(`@every ${interval}s`);
    let steps = 0;
    const counted = (after, origin) => ++steps && ticks(after, origin);
    const expected = (elapsed - (elapsed % interval)) * 1000 || undefined;
    expect(latestTick(counted, 0, elapsed * 1000, 0)).toBe(expected);
    expect(steps).toBeLessThan(20);
  });
});

it("@every takes a fraction of a minute as the seconds that it stands for", () => {
  forAll(300, fc.integer({ min: 1, max: 600 }), (tenths) => {
    expect(parseCron(`@every ${tenths / 10}m`)(0, 0)).toBe(tenths * 6000);
  });
});

it("any five fields give a schedule or an ExpressionError", () => {
  const jumble = textOf([..."0139*?/-,L#", "jan", "SUN", "99999999999999999999"], 3, 1);
  const part = fc.oneof({ weight: 4, arbitrary: fc.constant("*") }, jumble);
  const outcomes = new Set();
  forAll(600, fc.array(part, { minLength: 5, maxLength: 5 }), moment, (parts, after) => {
    const next = unlessRefused(ExpressionError, () => parseCron(parts.join(" ")))?.(after, 0);
    outcomes.add(next && next > after && next < Infinity);
  });
  expect(outcomes).toEqual(new Set([true, undefined]));
});
