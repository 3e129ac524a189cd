import { createCipheriv, hkdfSync } from "node:crypto";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { bytesOf, textOf as textOfBytes } from "../../src/protocol/bytes.ts";
import { bodyOf, decodeBody, encodeFrame } from "../../src/protocol/frames.ts";
import { LineIndex, parseLineIndex } from "../../src/protocol/line-index.ts";
import { parseNotice } from "../../src/protocol/notice.ts";
import { formatReport, parseReport } from "../../src/protocol/report.ts";
import { callOnHost } from "../support/on-host.ts";
import { chunkSizes, forAll, textOf } from "../support/properties.ts";
import { decoders } from "./on-host/decoders.ts";

const bytes = (minLength = 0, maxLength = 40) =>
  fc.uint8Array({ minLength, maxLength, size: "max" }).map(textOfBytes);
const sample = (numRuns, ...arbitraries) => fc.sample(fc.tuple(...arbitraries), { seed: 1, numRuns });
/** Text of these pieces, with any bytes between them. */
const mostly = (pieces) =>
  fc
    .array(fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...pieces) }, bytes(0, 3)), {
      maxLength: 16,
      size: "max",
    })
    .map((parts) => parts.join(""));

const messages = fc.array(
  fc.record(
    { type: bytes(0, 5), field: fc.oneof(bytes(), fc.integer()), bytes: bytes() },
    { noNullPrototype: true },
  ),
  { maxLength: 4 },
);
const streamOf = (list) =>
  list.map((each) => textOfBytes(encodeFrame({ ...each, bytes: bytesOf(each.bytes) }))).join("");
const damagedStream = fc
  .tuple(messages, fc.nat(), bytes(0, 3), fc.nat(3))
  .map(([list, place, added, removed]) => {
    const stream = streamOf(list);
    const at = place % (stream.length + 1);
    return stream.slice(0, at) + added + stream.slice(at + removed);
  });
const withLength = (text) => String.fromCharCode(0, 0, text.length >> 8, text.length & 255) + text;
const oddHeader = fc
  .oneof(
    textOf(["{", "}", '"type"', '"__proto__"', ":", '"a"', "[", "]", "null", "1", ","]),
    fc.constant("[".repeat(4000)),
  )
  .map((header) => withLength(withLength(header)));

const fields = [
  "attempts=",
  "exitCode=",
  "reason=",
  "outputs=",
  "output=",
  "message=",
  "__proto__=",
  "endedTasks=",
  "quietSince=",
];
const values = [
  "1",
  "0",
  "9".repeat(30),
  "-",
  ",",
  "=",
  "\n",
  " ",
  "\x1f",
  "HookFailed",
  "muster notice, not a failure:",
];
const patternPieces = [..."ab.*?[]!^-\\:", "[:alpha:]", "[:none:]", "[:constructor:]", "\xc3\xa9"];

/** For each decoder, inputs that come close to what it reads. */
const inputs = {
  frames: [fc.oneof(damagedStream, oddHeader, bytes()), chunkSizes],
  report: [mostly([...fields, ...values])],
  notice: [mostly([...fields, ...values]).map((text) => `muster notice, not a failure: ${text}`)],
  lineIndex: [mostly(["0:1,", "-:2,", "?:3,", "12", ":", ",", "."]).map((text) => `${text}.`)],
  words: [mostly([..."ab \\\"'`$(){}*\n", "$(", "${", "\x1c\x1d\x1e"])],
  pattern: [mostly(patternPieces), fc.array(textOf([..."ab.-]\\", "\xc3\xa9", "\xff"], 3), { maxLength: 8 })],
};

it.each(Object.keys(inputs))(
  "the decoder of %s takes any input, and gives the same on the host as in Node",
  async (name) => {
    const cases = sample(1000, ...inputs[name]);
    const inNode = cases.map((args) => JSON.stringify(decoders[name](...args)));
    const onHost = (await callOnHost(name, cases)).map((result) => JSON.stringify(result));
    expect(cases.filter((_, at) => inNode[at] !== onHost[at])).toEqual([]);
  },
);

describe("frames", () => {
  it("give back their messages, wherever the stream is split", () =>
    forAll(500, messages, chunkSizes, (list, sizes) => {
      expect(decoders.frames(streamOf(list), sizes)).toEqual(list);
    }));

  it("that are damaged are read alike, wherever the stream is split", () =>
    forAll(500, damagedStream, chunkSizes, (stream, sizes) => {
      expect(decoders.frames(stream, sizes)).toEqual(decoders.frames(stream, [Infinity]));
    }));

  it("are refused by their length alone if they are too long", () =>
    expect(decoders.frames("\0\0\x10\x01", [1])).toEqual(["refused"]));

  it("keep a character that is no byte within its string", () => {
    const message = { type: "a", name: "\u0122,\u0122type\u0122:\u0122b" };
    expect(decodeBody(bodyOf(encodeFrame(message)))).toMatchObject(message);
  });
});

it("no text in a report can become another field", () =>
  forAll(500, inputs.report[0], (text) => {
    const { message, pod, output, outputs, ...others } = parseReport(
      formatReport({ message: text, pod: text, output: text, outputs: { name: text } }),
    );
    expect([others, Object.keys(outputs ?? {})]).toEqual([{}, ["name"]]);
    expect([message, pod, output].map((field) => field?.length ?? 0)).toEqual(Array(3).fill(text.length));
  }));

it("a report or a notice that is read and written again reads the same", () =>
  forAll(2000, inputs.report[0], inputs.notice[0], (reportText, noticeText) => {
    const withoutEmpty = (read) =>
      Object.entries(read)
        .filter(([, value]) => value !== "" && JSON.stringify(value) !== "{}")
        .sort();
    const [[report, written], [notice, told]] = [decoders.report(reportText), decoders.notice(noticeText)];
    expect([withoutEmpty(parseReport(written)), parseNotice(told)]).toEqual([withoutEmpty(report), notice]);
  }));

it("a line index counts every line, fits the report, and gives no line to the wrong writer", () =>
  forAll(
    100,
    fc.array(fc.tuple(fc.constantFrom("-", 0, 1, 999), fc.nat(3)), {
      minLength: 1,
      maxLength: 1500,
      size: "max",
    }),
    (pieces) => {
      const index = new LineIndex();
      for (const [writer, lines] of pieces) {
        index.add(writer, lines);
        if (index.isFull) index.forgetOlderHalf();
      }
      const { lineIndex } = parseReport(formatReport({ lineIndex: index.finish() }));
      const read = parseLineIndex(lineIndex).flatMap(({ writer, lines }) => Array(lines).fill(writer));
      const written = pieces.flatMap(([writer, lines]) => Array(lines).fill(writer));
      expect(read).toEqual(written.map((writer, at) => (read[at] === "?" ? "?" : writer)));
    },
  ));

describe("the host's cipher agrees with Node's:", () => {
  const buffer = (text) => Buffer.from(text, "latin1");
  const records = sample(200, bytes(32, 32), fc.oneof(fc.nat(3), fc.maxSafeNat()), bytes(0, 300));
  const sealed = records.map(([key, serial, text]) => {
    const nonce = Buffer.alloc(12);
    nonce.writeBigUInt64LE(BigInt(serial), 4);
    const cipher = createCipheriv("chacha20-poly1305", buffer(key), nonce, { authTagLength: 16 });
    return Buffer.concat([cipher.update(buffer(text)), cipher.final(), cipher.getAuthTag()]).toString(
      "latin1",
    );
  });

  it("it derives the same keys", async () => {
    const cases = sample(100, bytes(1, 100), bytes(0, 64), bytes());
    const keys = cases.map((texts) =>
      Buffer.from(hkdfSync("sha256", ...texts.map(buffer), 32)).toString("latin1"),
    );
    expect(await callOnHost("deriveKey", cases)).toEqual(keys);
  });

  it("it seals the same records", async () => expect(await callOnHost("seal", records)).toEqual(sealed));

  it("it opens Node's records, but none that is changed, cut short or out of turn", async () => {
    const flipped = (text, at) =>
      text.slice(0, at) + String.fromCharCode(text.charCodeAt(at) ^ 1) + text.slice(at + 1);
    const cases = records.flatMap(([key, serial], at) => [
      [key, serial, sealed[at]],
      [key, serial, flipped(sealed[at], at % sealed[at].length)],
      [key, serial, sealed[at].slice(0, at % sealed[at].length)],
      [key, Math.abs(serial - 1), sealed[at]],
    ]);
    expect(await callOnHost("unseal", cases)).toEqual(
      records.flatMap(([, , text]) => [text, false, false, false]),
    );
  });
});
