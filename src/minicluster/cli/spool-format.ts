import type { Stream } from "../../terminal/printer.ts";

/** One record of what `spool-reader.sh` prints. `spool.sh` describes the format. */
export type SpoolEntry =
  | { type: "output"; task: number | undefined; stream: Stream; bytes: Buffer }
  | { type: "segment"; number: number; linesBefore: number }
  | { type: "closed" | "failed" };

/** The line that announces a block, which is output as it was written. */
interface BlockStart {
  type: "block";
  task: number | undefined;
  stream: Stream;
  size: number;
}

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

function taskOf(text: string): number | undefined {
  return text === "-" ? undefined : Number(text);
}

/** What comes before a record separator is a record that a full disk has cut short. An unknown line ends the spool. */
function parseLine(line: Buffer): SpoolEntry | BlockStart {
  const marker = line.indexOf(recordSeparator);
  if (marker >= 0) {
    const text = line.toString("latin1", line.lastIndexOf(recordSeparator) + 1);
    const [, number, linesBefore] = /^segment (\d+) (\d+)$/.exec(text) ?? [];
    if (number) return { type: "segment", number: Number(number), linesBefore: Number(linesBefore) };
    const [, task, stream, size] = /^block (\d+|-) ([12]) ([1-9]\d{0,6})$/.exec(text) ?? [];
    if (task)
      return { type: "block", task: taskOf(task), stream: Number(stream) as Stream, size: Number(size) };
    return { type: text === "closed" ? "closed" : "failed" };
  }
  const textStart = line.indexOf(space!) + 3;
  const [, task, stream] = /^(\d+|-) ([12]) $/.exec(line.toString("latin1", 0, textStart)) ?? [];
  if (!task) return { type: "failed" };
  return {
    type: "output",
    task: taskOf(task),
    stream: Number(stream) as Stream,
    bytes: unescaped(line.subarray(textStart)),
  };
}

/** Makes a function that takes the data of one connection as it arrives, and returns the entries that it completes. */
export function spoolParser(): (data: Buffer) => SpoolEntry[] {
  let unfinished: Buffer[] = [];
  /** The block that is being read. Its size counts down. */
  let block: BlockStart | undefined;
  return (data) => {
    const entries: SpoolEntry[] = [];
    let rest = data;
    for (;;) {
      const end = block ? block.size : rest.indexOf(newline!);
      if (end < 0 || end > rest.length) break;
      const bytes = Buffer.concat([...unfinished, rest.subarray(0, end)]);
      unfinished = [];
      rest = rest.subarray(block ? end : end + 1);
      const entry = block
        ? ({ type: "output", task: block.task, stream: block.stream, bytes } as const)
        : parseLine(bytes);
      block = entry.type === "block" ? entry : undefined;
      if (entry.type !== "block") entries.push(entry);
    }
    unfinished.push(rest);
    if (block) block.size -= rest.length;
    return entries;
  };
}
