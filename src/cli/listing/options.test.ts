import { expect, it } from "vitest";
import { pastTime, timeAgo } from "./options.ts";

const now = new Date(2026, 2, 10, 9, 30).getTime();

it.each([
  ["90m", now - 5_400_000],
  ["2d", now - 172_800_000],
  ["1d12h", now - 129_600_000],
  ["8:00", new Date(2026, 2, 10, 8)],
  ["18:00", new Date(2026, 2, 9, 18)],
  ["2026-03-01", new Date(2026, 2, 1)],
  ["2026-03-01 18:05", new Date(2026, 2, 1, 18, 5)],
  ["2026-03-01T18:05:07+02:00", Date.UTC(2026, 2, 1, 16, 5, 7)],
])("--since reads %s, in local time unless it has a zone", (text, time) => {
  expect(pastTime(text, now)).toBe(Number(time));
});

it.each(["", "12", "d", "-1h", "1d2", "24:00", "2026-02-30", "2026-13-01", "2026-03-01T25:00", "2027-01-01"])(
  "%j is no time in the past",
  (text) => {
    expect(() => pastTime(text, now)).toThrow(/^It must/);
    expect(() => timeAgo(text, now)).toThrow(/^It must/);
  },
);
