import { tmpdir } from "node:os";
import { Writable } from "node:stream";
import fc from "fast-check";
import { expect, it } from "vitest";
import { forAllAsync, textOf } from "../../test/support/properties.ts";
import { Backlog } from "./backlog.ts";
import { Printer } from "./printer.ts";

/** A printer whose streams take nothing until `release` is called. `printed` has each character with its stream. */
function stalledPrinter(options) {
  const printed = [];
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const stream = (number) =>
    new Writable({ write: (bytes, _, done) => released.then(() => (printed.push([number, bytes]), done())) });
  const printer = new Printer({ ...options, streams: { 1: stream(1), 2: stream(2) } });
  const text = (number) =>
    printed.flatMap(([to, bytes]) => (to === number ? [bytes.toString()] : [])).join("");
  return { printer, printed, release, text };
}

const byCharacter = (pieces) => pieces.flatMap(([stream, bytes]) => [...bytes].map((byte) => [stream, byte]));

it("the two streams are printed in the order in which they were written", () =>
  forAllAsync(100, fc.array(fc.tuple(fc.constantFrom(1, 2), fc.uint8Array())), async (pieces) => {
    const { printer, printed, release } = stalledPrinter();
    for (const [stream, bytes] of pieces) printer.write(stream, Buffer.from(bytes));
    release();
    await printer.flush();
    expect(byCharacter(printed)).toEqual(byCharacter(pieces));
  }));

it("with a prefix, each write holds only whole lines, however they were cut", () =>
  forAllAsync(100, fc.array(textOf(["a", "é", "\n"])), async (pieces) => {
    const { printer, printed, release, text } = stalledPrinter({ prefix: "c: " });
    release();
    for (const piece of pieces) {
      printer.write(1, Buffer.from(piece));
      await new Promise(setImmediate);
    }
    await printer.flush();
    const lines = pieces.join("").match(/[^\n]*\n|[^\n]+/g) ?? [];
    expect(text(1)).toBe(lines.map((line) => `c: ${line.replace("\n", "")}\n`).join(""));
    expect(printed.filter(([, bytes]) => !/^(c: .*\n)*$/.test(bytes))).toEqual([]);
  }));

it.each([
  ["goes to a file", { folder: tmpdir() }, true],
  ["asks for a pause when the file is at its limit", { folder: tmpdir(), fileBytes: 200_000 }, false],
  ["asks for a pause when there can be no file", { folder: "/no/such/folder" }, false],
])("output that its reader does not take %s, and none is lost", async (_, limits, hasRoom) => {
  const { printer, release, text } = stalledPrinter({
    backlog: new Backlog({ memoryBytes: 100_000, ...limits }),
  });
  const lines = Array.from({ length: 100_000 }, (_, number) => `line ${number}\n`);
  for (const line of lines) printer.write(1, Buffer.from(line));
  expect(printer.hasRoom).toBe(hasRoom);
  release();
  await printer.flush();
  expect([text(1) === lines.join(""), printer.hasRoom]).toEqual([true, true]);
});

it("large pieces keep their stream and their place among small ones", async () => {
  const { printer, release, text } = stalledPrinter({ backlog: new Backlog({ memoryBytes: 100_000 }) });
  const pieces = [1, 70_000, 2, 3, 90_000, 80_000, 65_536, 4].map((size, at) => String(at).repeat(size));
  const streamOf = (at) => (at % 3 === 2 ? 2 : 1);
  for (const [at, piece] of pieces.entries()) printer.write(streamOf(at), Buffer.from(piece));
  release();
  await printer.flush();
  for (const stream of [1, 2])
    expect(text(stream) === pieces.filter((_, at) => streamOf(at) === stream).join("")).toBe(true);
});

it("a notice starts a line of its own, and nothing is printed before an earlier printer is done", async () => {
  let finishEarlier;
  const { printer, release, text } = stalledPrinter({ after: new Promise((done) => (finishEarlier = done)) });
  release();
  printer.write(2, Buffer.from("half"));
  printer.notice("a \x1b[2Jgap");
  for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate);
  expect(text(2)).toBe("");
  finishEarlier();
  await printer.flush();
  expect(text(2)).toBe("half\nmuster: a gap\n");
});
