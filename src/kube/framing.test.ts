import fc from "fast-check";
import { expect, it } from "vitest";
import { chunked, chunkSizes, forAllAsync, textOf } from "../../test/support/properties.ts";
import { LogCursor } from "./logs.ts";
import { pods } from "./resources.ts";
import { lines } from "./transport.ts";
import { watch } from "./watch.ts";

const characters = [..."a \r\u2028é€😀"];

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

it("a stream has the same lines wherever its chunks are cut", () =>
  forAllAsync(300, textOf([...characters, "\n"], 60), chunkSizes, async (text, sizes) => {
    expect(await collect(lines(chunked(text, sizes)))).toEqual(text.match(/[^\n]*\n|[^\n]+/g) ?? []);
  }));

it("a watch gives each change once and in order, though its connection is cut inside a frame", () => {
  const notes = fc.array(textOf([...characters, "\n", '"']), { minLength: 1, maxLength: 5 });
  return forAllAsync(15, notes, fc.nat(200), chunkSizes, async (notes, cut, sizes) => {
    const objects = notes.map((note, index) => ({ metadata: { resourceVersion: `${index + 1}` }, note }));
    const frames = objects.map((object) => `${JSON.stringify({ type: "MODIFIED", object })}\n`);
    const lengths = [cut];
    const open = async ({ query }) =>
      chunked(Buffer.from(frames.slice(query.resourceVersion).join("")).subarray(0, lengths.pop()), sizes);
    const client = { transport: { open }, pages: () => [{ items: [], metadata: { resourceVersion: "0" } }] };
    const seen = [];
    for await (const { type, object } of watch(client, pods, { signal: new AbortController().signal }))
      if (type === "changed" && seen.push(object) === objects.length) break;
    expect(seen).toEqual(objects);
  });
});

it("a log is read byte for byte, however often its connection is cut and its lines share a time", () => {
  const text = textOf([...characters, "\xff", "2026-01-01T00:00:00Z "], 4);
  const entries = fc.array(fc.tuple(fc.constantFrom(0, 0, 1, 600), text), { maxLength: 12 });
  return forAllAsync(300, entries, fc.array(fc.nat(400)), chunkSizes, async (entries, cuts, sizes) => {
    let time = Date.UTC(2026, 0);
    const log = entries.map(([delay, line]) => ({
      time: (time += delay),
      stamp: Buffer.from(new Date(time).toISOString().replace("Z", "000000Z ")),
      bytes: Buffer.from(`${line}\n`, line.includes("\xff") && !/[^\0-\xff]/.test(line) ? "latin1" : "utf8"),
    }));
    const lengths = [...cuts];
    const open = async ({ query: { sinceTime = "2000" } }) => {
      const sent = log.filter((entry) => entry.time >= Date.parse(sinceTime));
      const body = Buffer.concat(sent.flatMap(({ stamp, bytes }) => [stamp, bytes]));
      return chunked(body.subarray(0, lengths.pop()), sizes);
    };
    const cursor = new LogCursor({ transport: { open } }, { metadata: { name: "p", namespace: "n" } }, {});
    const read = [];
    while (lengths.length > 0) read.push(...(await collect(cursor.read(true))));
    read.push(...(await collect(cursor.read(false))));
    expect(Buffer.concat(read)).toEqual(Buffer.concat(log.map(({ bytes }) => bytes)));
  });
});

it("an error that the kubelet appends to a log is thrown, and a last line with no line break is not", async () => {
  const read = (text) => {
    const open = async () => chunked(`2026-01-01T00:00:00.000000000Z one\n${text}`, [16]);
    return collect(
      new LogCursor({ transport: { open } }, { metadata: { name: "p", namespace: "n" } }, {}).read(false),
    );
  };
  expect((await read("2026-01-01T00:00:01.000000000Z two")).join("")).toBe("one\ntwo");
  await expect(read("failed to read log file")).rejects.toThrow("failed to read log file");
});
