import type { Stream } from "../../../terminal/printer.ts";

/** One line of what `spool-reader.sh` prints. `spool.sh` describes the format. */
export type SpoolEntry =
  | { type: "output"; task: number | undefined; stream: Stream; bytes: Buffer }
  | { type: "segment"; number: number; linesBefore: number }
  | { type: "closed" | "failed" };

const recordSeparator = 0x1e;
const [newline, space, backslash, zero, letterN] = Buffer.from("\n \\0n");

/** Undoes the escapes `\\`, `\n`, and `\0` with three octal digits. */
function unescaped(text: Buffer): Buffer {
  const bytes = Buffer.allocUnsafe(text.length);
  let length = 0;
  for (let at = 0; at < text.length; at++) {
    let byte = text[at]!;
    if (byte === backslash) {
      byte = text[++at]!;
      if (byte === letterN) byte = newline!;
      else if (byte === zero) {
        byte = Number.parseInt(text.toString("latin1", at + 1, at + 4), 8);
        at += 3;
      }
    }
    bytes[length++] = byte;
  }
  return bytes.subarray(0, length);
}

/** What comes before a record separator is a record that a full disk has cut short. An unknown line ends the spool. */
function parseLine(line: Buffer): SpoolEntry {
  const marker = line.indexOf(recordSeparator);
  if (marker >= 0) {
    const text = line.toString("latin1", line.lastIndexOf(recordSeparator) + 1);
    const [, number, linesBefore] = /^segment (\d+) (\d+)$/.exec(text) ?? [];
    if (number) return { type: "segment", number: Number(number), linesBefore: Number(linesBefore) };
    return { type: text === "closed" ? "closed" : "failed" };
  }
  const textStart = line.indexOf(space!) + 3;
  const [, task, stream] = /^(\d+|-) ([12]) $/.exec(line.toString("latin1", 0, textStart)) ?? [];
  if (!task) return { type: "failed" };
  return {
    type: "output",
    task: task === "-" ? undefined : Number(task),
    stream: Number(stream) as Stream,
    bytes: unescaped(line.subarray(textStart)),
  };
}

/** Makes a function that takes the data of one connection as it arrives, and returns the entries that it completes. */
export function spoolParser(): (data: Buffer) => SpoolEntry[] {
  let unfinished: Buffer[] = [];
  return (data) => {
    const entries: SpoolEntry[] = [];
    let start = 0;
    for (let end = data.indexOf(newline!); end >= 0; end = data.indexOf(newline!, start)) {
      entries.push(parseLine(Buffer.concat([...unfinished, data.subarray(start, end)])));
      unfinished = [];
      start = end + 1;
    }
    unfinished.push(data.subarray(start));
    return entries;
  };
}
