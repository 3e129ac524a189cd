import { expect, it } from "vitest";
import { readingsOf, usage as schema } from "../../minicluster/api/usage.ts";
import { usageIn } from "../../minicluster/controller/status/usage.ts";
import { formatReport, parseReport } from "../../protocol/report.ts";
import { Tally } from "./tally.ts";

const start = Date.parse("2030-01-01T00:00:00Z");
const mebibyte = 2 ** 20;

function begun() {
  const tally = new Tally();
  tally.beginAttempt(1, 1, start);
  return tally;
}

/** Adds a reading at a time, of a pod whose work began with the attempt. */
function read(tally, rank, ms, { incarnation = "a", mebibytes = 1, ...fields }) {
  const bytes = mebibytes * mebibyte;
  const reading = { attempt: 1, cpuMs: 0, throttledMs: 0, overheadBytes: 0, setupBytes: 0, beganMsAgo: ms };
  tally.add(
    { rank, incarnation },
    { ...reading, peakBytes: bytes, recentBytes: bytes, ...fields },
    start + ms,
  );
}

const statusOf = (tally, report) => usageIn(parseReport(formatReport({ ...report, ...tally.report })));

it("adds up CPU over pods, attempts and a pod that was replaced, and leaves the wait between attempts out", () => {
  const tally = begun();
  read(tally, 1, 1000, { cpuMs: 900, mebibytes: 500, overheadBytes: 7 });
  read(tally, 0, 1000, { cpuMs: 500 });
  read(tally, 0, 2500, { cpuMs: 1000, endedMsAgo: 500 });
  read(tally, 0, 9000, { cpuMs: 1000, endedMsAgo: 7000 });
  tally.beginAttempt(2, 5, start + 10_000);
  for (const rank of [0, 1])
    read(tally, rank, 13_500, {
      incarnation: "ab"[rank],
      attempt: 2,
      cpuMs: 3000,
      beganMsAgo: 3250,
      endedMsAgo: 127,
    });
  expect(statusOf(tally)).toMatchObject({
    workSeconds: 5.123,
    cpuSeconds: 7.9,
    peakMemoryBytes: 500 * mebibyte,
    overheadMemoryBytes: 7,
    podCount: 2,
    attempts: [
      { number: 1, startTime: "2030-01-01T00:00:00.000Z", seconds: 2 },
      { number: 5, startTime: "2030-01-01T00:00:10.250Z", seconds: 3.123 },
    ],
    pods: [
      { rank: 0, cpuSeconds: 4, cpu: expect.stringMatching(/^(0\.\d+ ){4}(- ){16}0\.9/) },
      { rank: 1, cpuSeconds: 3.9 },
    ],
  });
});

it("the start of a launcher is not the work's", () => {
  const tally = begun();
  read(tally, 0, 2000, { cpuMs: 1900, beganMsAgo: undefined });
  read(tally, 0, 4000, { cpuMs: 100, beganMsAgo: 1000 });
  expect(statusOf(tally)).toMatchObject({ workSeconds: 1, cpuSeconds: 0.1 });
});

it("the history of a long run keeps its shape and its spike in the same room", () => {
  const tally = begun();
  for (let second = 1; second <= 3000; second++)
    read(tally, 0, 1000 * second, {
      cpuMs: 4000 * Math.min(second, 1536),
      mebibytes: second === 2000 ? 630 : 100,
    });
  const { intervalSeconds, pods } = statusOf(tally);
  expect(intervalSeconds).toBe(64);
  expect(readingsOf(pods[0].cpu)).toEqual([...Array(24).fill(4), ...Array(23).fill(0)]);
  expect(readingsOf(pods[0].memory)).toEqual(Array(47).fill(100).with(31, 630));
});

function ofManyPods() {
  const tally = begun();
  const unusual = {
    1234: { cpuMs: 1 },
    2345: { cpuMs: 9e9 },
    3456: { mebibytes: 9e5 },
    4567: { mebibytes: 2 },
  };
  for (let rank = 0; rank < 5000; rank++)
    read(tally, rank, 86_400_000, {
      cpuMs: 8e7,
      mebibytes: 4000,
      gpu: { count: 8, percent: rank % 2 ? 80 : 60 },
      ...unusual[rank],
    });
  return tally;
}

it("status stays small at 5,000 pods, counts them all, and lists the unusual ones", () => {
  const usage = statusOf(ofManyPods());
  expect(schema.parse(usage)).toMatchObject({
    cpuSeconds: 4998 * 8e4 + 9e6 + 0.001,
    peakMemoryBytes: 9e5 * mebibyte,
    podCount: 5000,
    gpu: { count: 40_000, percent: 70 },
  });
  expect(usage.pods.map(({ rank }) => rank)).toEqual([0, 1, 2, 3, 1234, 2345, 3456, 4567]);
  expect(JSON.stringify(usage).length).toBeLessThan(6000);
});

it("in a report that is too long for the kubelet, histories give way and the result stays", () => {
  const failure = {
    exitCode: 3,
    message: "m".repeat(600),
    output: "o".repeat(1500),
    lineIndex: "1:1,".repeat(300),
  };
  const tally = ofManyPods();
  const text = formatReport({ ...failure, ...tally.report });
  expect(text.length).toBe(4096);
  expect(parseReport(text)).toMatchObject(failure);
  const withHistory = statusOf(tally, failure).pods.filter(({ cpu }) => cpu);
  expect(withHistory.map(({ rank }) => rank)).toContain(3456);
  expect(withHistory.length).toBeLessThan(8);
});
