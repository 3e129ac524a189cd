import { describe, expect, it } from "vitest";
import { timestamp } from "../../../kube/objects.ts";
import { parseCron } from "../../../repeat/cron.ts";
import { decideRun } from "../../../repeat/recurrence.ts";
import { pace } from "../../jobs/pace.ts";
import { timelineOffsets } from "../../schedule/timeline.ts";
import { compileCall } from "../api/compile.ts";

const at = (time) => Date.parse(`${time}Z`);
const shown = (time) => timestamp(time).slice(5, 16);

function ticks(line, from, count = 3) {
  const next = parseCron(line);
  let time = at(from);
  return Array.from({ length: count }, () => shown((time = next(time, at(from))))).join(" ");
}

/**
 * Advances a fake clock to each time that `pace` asks for, and returns the second at which each job starts.
 */
function starts(
  schedule,
  jobs,
  { createdAt = at("2027-01-01T00:00:10"), firstPass = 0, expectedTimeline } = {},
) {
  const { compiled } = compileCall({ services: Array(jobs).fill("db"), callable: "x", schedule });
  const seconds = [];
  let lastScheduleTime;
  for (let now = createdAt + firstPass * 1000 + 5; seconds.length < jobs; ) {
    const allowed = pace(
      compiled,
      { createdAt, started: seconds.length, active: 0, lastScheduleTime, expectedTimeline },
      now,
    );
    if (allowed.count > 0) lastScheduleTime = timestamp(now);
    seconds.push(...Array(allowed.count).fill(Math.floor((now - createdAt) / 1000)));
    now = allowed.at + 5;
  }
  return seconds;
}

describe("cron", () => {
  it.each([
    ["*/20 * * * *", "01-01T00:20 01-01T00:40 01-01T01:00"],
    ["50/5 1-2 * * ?", "01-01T01:50 01-01T01:55 01-01T02:50"],
    ["0 0 1,15 JAN-feb *", "01-15T00:00 02-01T00:00 02-15T00:00"],
    ["0 0 5 * Mon", "01-04T00:00 01-05T00:00 01-11T00:00"],
    ["0 0 */1 * 1", "01-04T00:00 01-11T00:00 01-18T00:00"],
    ["0 0 */10 * 0", "01-03T00:00 01-10T00:00 01-11T00:00"],
    ["0 0 1-31 * 1", "01-02T00:00 01-03T00:00 01-04T00:00"],
    ["@weekly", "01-03T00:00 01-10T00:00 01-17T00:00"],
    ["@every 1h30m", "01-01T01:30 01-01T03:00 01-01T04:30"],
  ])("%s has robfig/cron's ticks", (line, expected) =>
    expect(ticks(`TZ=UTC ${line}`, "2027-01-01T00:00")).toBe(expected),
  );

  it.each([
    [
      "a fixed time follows the zone",
      "CRON_TZ=Europe/Athens 0 12 * * *",
      "2027-03-26T12:00",
      "03-27T10:00 03-28T09:00 03-29T09:00",
    ],
    [
      "a skipped time runs as the clock jumps",
      "TZ=America/New_York 30 2 * * *",
      "2027-03-13T00:00",
      "03-13T07:30 03-14T07:00 03-15T06:30",
    ],
    [
      "a repeated time runs once",
      "TZ=America/New_York 30 1 * * *",
      "2026-10-31T00:00",
      "10-31T05:30 11-01T05:30 11-02T06:30",
    ],
    [
      "hourly runs in the repeated hour",
      "TZ=America/New_York @hourly",
      "2026-11-01T04:30",
      "11-01T05:00 11-01T06:00 11-01T07:00",
    ],
    [
      "@every ignores the change",
      "TZ=America/New_York @every 24h",
      "2027-03-13T00:00",
      "03-14T00:00 03-15T00:00 03-16T00:00",
    ],
  ])("under daylight saving, %s", (_, line, from, expected) => expect(ticks(line, from)).toBe(expected));

  it.each([
    ["0 0 0 * * *", "must be five fields"],
    ["0 0 * * 7", "day of the week must be from 0 to 6"],
    ["0 0 L * *", "day of the month must be"],
    ["0 0 * * 1#2", "cannot be read"],
    ["0 22-2 * * *", "runs backwards"],
    ["*/0 * * * *", "cannot be read"],
    ["0 0 30 2 *", "never comes"],
    ["@every 1d", "@every needs a duration"],
    ["TZ=Nowhere @daily", 'time zone "Nowhere" is unknown'],
  ])("%s is refused", (line, message) => expect(() => parseCron(line)).toThrow(message));

  it("starts one job a tick, and @every counts from creation", () => {
    expect(starts({ cron: "* * * * *" }, 3)).toEqual([50, 110, 170]);
    expect(starts({ cron: "@every 10ms" }, 3)).toEqual([1, 2, 3]);
  });

  it("fires an @every whose interval is longer than the starting deadline", () => {
    expect(starts({ cron: "@every 2m" }, 3)).toEqual([120, 240, 360]);
    expect(starts({ cron: "@every 2m", startingDeadlineSeconds: 0 }, 2)).toEqual([120, 240]);
  });

  it("honours a late tick within the deadline, and otherwise delays the job", () => {
    expect(starts({ cron: "@every 10m" }, 2, { firstPass: 650 })).toEqual([650, 1250]);
    expect(starts({ cron: "@every 10m" }, 2, { firstPass: 670 })).toEqual([1200, 1800]);
  });

  it("fails after more than 100 missed ticks", () => {
    const schedule = { cron: "@every 1s", startingDeadlineSeconds: 999 };
    expect(starts(schedule, 2, { firstPass: 100 })).toEqual([100, 101]);
    expect(() => starts(schedule, 2, { firstPass: 101 })).toThrow("over 100 ticks");
  });
});

describe("a timeline", () => {
  const offsets = (name, jobs, total, histogram) =>
    timelineOffsets({ total, distribution: { name, histogram } }, jobs);

  it.each([
    ["constant", [300, 600, 900, 1200, 1500]],
    ["uniform", [60, 120, 180, 240, 300]],
    ["normal", [57, 120, 183, 246, 303]],
    ["pareto", [138, 204, 246, 276, 300]],
  ])("that is %s has Frisbee's offsets", (name, expected) =>
    expect(offsets(name, 5, "5m")).toEqual(expected),
  );

  it("has a point for each job and spans its total, for any number of jobs", () => {
    for (const name of ["uniform", "normal", "pareto"])
      for (const jobs of [1, 2, 7, 150, 201, 2000]) {
        const points = offsets(name, jobs, "10m");
        expect(points).toHaveLength(jobs);
        expect(Math.abs(points.at(-1) - 600)).toBeLessThanOrEqual(12);
      }
  });

  it("starts a job for each point, even one that is at zero, is shared or has passed", () => {
    const createdAt = at("2027-01-01T00:00:00");
    const points = offsets("pareto", 4, "100s", { scale: 3, shape: 1 });
    const expectedTimeline = points.map((seconds) => timestamp(createdAt + seconds * 1000));
    expect(starts({}, 4, { createdAt, expectedTimeline })).toEqual([0, 0, 64, 100]);
    expect(starts({}, 4, { createdAt, expectedTimeline, firstPass: 5000 })).toEqual([5000, 5000, 5000, 5000]);
  });

  it("with no point, or no length, is refused", () => {
    expect(() => offsets("pareto", 2, "1m", { scale: 3, shape: 1 })).toThrow("at most the 2 jobs");
    expect(() => offsets("uniform", 2, "0s")).toThrow("more than 0s");
  });
});

describe("a nightly Call", () => {
  const turn = (now, repeat = {}, past = {}) => {
    const recurrence = { ticks: parseCron("TZ=UTC @daily"), overlap: "Forbid", ...repeat };
    const { action, tick } = decideRun(
      recurrence,
      { createdAt: at("2027-01-01T09:00"), activeRuns: 0, ...past },
      at(now),
    );
    return `${action} ${shown(tick)}`;
  };

  it("starts once for each tick, and after an outage only for the latest", () => {
    expect(turn("2027-01-01T23:59")).toBe("none 01-02T00:00");
    expect(turn("2027-01-02T00:00")).toBe("start 01-02T00:00");
    expect(turn("2027-01-02T00:01", {}, { lastScheduleTime: "2027-01-02T00:00:00Z" })).toBe(
      "none 01-03T00:00",
    );
    expect(turn("2037-06-07T08:00")).toBe("start 06-07T00:00");
  });

  it("misses a run that is past its deadline, once", () => {
    const repeat = { startingDeadlineSeconds: 600 };
    expect(turn("2027-01-02T00:10", repeat)).toBe("start 01-02T00:00");
    expect(turn("2027-01-02T00:11", repeat)).toBe("miss 01-02T00:00");
    expect(turn("2027-01-02T00:12", repeat, { lastMissedTime: "2027-01-02T00:00:00Z" })).toBe(
      "none 01-03T00:00",
    );
  });

  it.each([
    ["Forbid", 1, "wait"],
    ["Replace", 1, "replace"],
    ["Allow", 19, "start"],
    ["Allow", 20, "wait"],
  ])("with %s and %i running will %s", (overlap, activeRuns, action) => {
    expect(turn("2027-01-02T00:00", { overlap }, { activeRuns })).toBe(`${action} 01-02T00:00`);
  });
});
