import fc from "fast-check";
import { expect, it } from "vitest";
import { resultOf } from "../status/results.ts";
import { MarkerFilter } from "./marker.ts";
import { Tail } from "./tail.ts";

const seeded = { seed: 11, numRuns: 500 };
const text = fc.string({ unit: fc.constantFrom("a", "<", "\n", "é", "€", "😀"), maxLength: 80, size: "max" });

function feed(sink, whole, sizes) {
  const bytes = Buffer.from(whole);
  for (let start = 0, decision = 0; start < bytes.length; decision++)
    sink.write(bytes.subarray(start, (start += sizes[decision % sizes.length])));
}

const sizes = fc.array(fc.integer({ min: 1, max: 50 }), { minLength: 1 });

it("a Tail keeps as many whole characters as fit from the end of a stream, however it is chunked", () => {
  const property = fc.property(text, sizes, (whole, cuts) => {
    const tail = new Tail(24);
    feed(tail, whole, cuts);
    const characters = [...whole];
    while (Buffer.byteLength(characters.join("")) > 24) characters.shift();
    expect([tail.text(), tail.isCut]).toEqual([characters.join(""), characters.join("") !== whole]);
  });
  fc.assert(property, seeded);
});

it("a stream is split at a marker, wherever the chunks are cut", () => {
  const property = fc.property(
    text,
    fc.constantFrom("MARK\n", ""),
    text,
    sizes,
    (before, marker, after, cuts) => {
      const passed = [[], []];
      const filter = new MarkerFilter("MARK\n", ...passed.map((side) => (data) => side.push(data)));
      feed(filter, before + marker + after, cuts);
      filter.flush();
      expect([passed.map((side) => Buffer.concat(side).toString()), filter.isSeen]).toEqual(
        marker ? [[before, after], true] : [[before + after, ""], false],
      );
    },
  );
  fc.assert(property, seeded);
});

it("the results of 1,000 failed jobs with the worst of output take under 512 KiB", () => {
  const time = new Date(0).toISOString();
  const outcome = { reason: "OutputMismatch", exitCode: 0, startTime: time, completionTime: time };
  const job = {
    phase: "Failed",
    message: "m".repeat(600),
    data: { stdout: "\0".repeat(4096), stderr: "€".repeat(1365) },
    outcome,
  };
  const results = Array(1000).fill(resultOf({ target: "t".repeat(63) }, job, 1000));
  expect(results[0].truncated).toBe(true);
  expect(Buffer.byteLength(JSON.stringify(results))).toBeLessThan(512 * 1024);
});
