import fc from "fast-check";
import { expect, it } from "vitest";
import { chunkSizes, forAll } from "../../../test/support/properties.ts";
import { Transcript } from "./transcript.ts";

const numbered = (from, to) => Array.from({ length: to - from }, (_, index) => `line ${from + index}\n`);

function transcriptOf(text, sizes = [100_000]) {
  const transcript = new Transcript();
  const bytes = Buffer.from(text);
  for (let start = 0, turn = 0; start < bytes.length; )
    transcript.add(bytes.subarray(start, (start += sizes[turn++ % sizes.length])));
  return transcript;
}

/** The lines of the log that are left to print. */
function restOf(log, printed, sizes) {
  const isPrinted = transcriptOf(printed.join(""), sizes).finder();
  return log.slice(log.map((line) => isPrinted(Buffer.from(line))).lastIndexOf(true) + 1);
}

const position = fc.integer({ min: 0, max: 1500 });

it("the log goes on from the first line that was not printed, whatever the kubelet has dropped", () =>
  forAll(200, position, position, chunkSizes, (printed, dropped, sizes) => {
    expect(restOf(numbered(dropped, 1500), numbered(0, printed), sizes)).toEqual(
      numbered(Math.max(printed, dropped), 1500),
    );
  }));

const repetitive = fc.array(fc.constantFrom("\n", "same\n", `${"long".repeat(2000)}\n`), {
  maxLength: 80,
  size: "max",
});

it("where lines repeat, a whole log goes on exactly, and a rotated one prints none twice", () =>
  forAll(
    300,
    repetitive,
    fc.nat(80),
    fc.nat(80),
    fc.integer({ min: 500, max: 20_000 }),
    (lines, count, dropped, size) => {
      const printed = lines.slice(0, count);
      const rest = lines.length - printed.length;
      expect(restOf(lines, printed, [size]).length).toBe(rest);
      expect(restOf(lines.slice(dropped), printed, [size]).length).toBeLessThanOrEqual(rest);
    },
  ));

it.each([
  ["has a line that bypassed the spool", ["a\n", "stray\n", "b\n", "c\n", "d\n"], ["b\n", "c\n"], ["d\n"]],
  ["has dropped carriage returns", ["b\n", "c\n"], ["a\r\n", "b\r\n"], ["c\n"]],
  ["is behind what was printed", numbered(0, 50), numbered(0, 60), []],
  ["has the rest of a line that was printed in part", ["a\n", "bc\n"], ["a\n", "b"], ["bc\n"]],
])("the place is found in a log that %s", (_, log, printed, rest) => {
  expect(restOf(log, printed)).toEqual(rest);
});

it("only the last lines count as just printed", () => {
  const transcript = transcriptOf(`${numbered(0, 100).join("")}café`);
  const answers = ["line 95\nline 99\ncafé", "line 10\nline 99\n"].map((text) =>
    transcript.endsWithLinesOf(text),
  );
  expect(answers).toEqual([true, false]);
});
