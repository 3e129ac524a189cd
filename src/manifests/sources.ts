import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { setFlagsFromString } from "node:v8";
import { InputError } from "../terminal/errors.ts";
import { maximumBytes } from "./limits.ts";
import { inputLimits, lineAt, sizeChecker } from "./size.ts";

export interface Source {
  name: string;
  text: string;
}

const systemErrors: Record<string, string> = {
  ENOENT: "no such file or folder",
  ENOTDIR: "no such file or folder",
  EACCES: "no permission to read it",
  EISDIR: "is a folder",
};

function unreadable(name: string): (error: NodeJS.ErrnoException) => never {
  return (cause) => {
    if (cause instanceof InputError) throw cause;
    throw new InputError(`${name}: ${systemErrors[cause.code ?? ""] ?? cause.message}`, { cause });
  };
}

/**
 * Replaces Windows line ends. It works on pieces of the text, because a replacement takes some 40 bytes for each match
 * until it ends.
 */
function withUnixLineEnds(text: string): string {
  return text.includes("\r")
    ? text.replace(/[^]{1,4096}\n?/g, (piece) => piece.split(/\r\n?/).join("\n"))
    : text;
}

/** A file is UTF-8, or UTF-16 if it has that byte order mark, which Windows tools write. */
function encodingOf(bytes: Buffer): string {
  const encodings: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };
  return encodings[bytes.subarray(0, 2).toString("hex")] ?? "utf-8";
}

/** Decodes a file in which a bad byte does no harm. */
export function decodeLeniently(bytes: Buffer): string {
  return withUnixLineEnds(new TextDecoder(encodingOf(bytes)).decode(bytes));
}

function decode(name: string, bytes: Buffer): string {
  const encoding = encodingOf(bytes);
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return withUnixLineEnds(text);
  } catch {
    // The error is thrown below, with the number of the line that has the bad bytes.
  }
  const lenient = new TextDecoder(encoding).decode(bytes);
  throw new InputError(
    `${name}:${lineAt(lenient, lenient.search(/[\0\uFFFD]/))}: is not ${encoding.toUpperCase()} text`,
  );
}

/** Reads a file, after others that took `earlierBytes`. */
async function read(name: string, stream: Readable, earlierBytes = 0): Promise<Source> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (earlierBytes + bytes > maximumBytes)
      throw new InputError(
        `${name}: ${earlierBytes > 0 ? "makes the input" : "is"} larger than ${maximumBytes / 2 ** 20} MiB`,
      );
    chunks.push(chunk);
  }
  return { name, text: decode(name, Buffer.concat(chunks)) };
}

/** As with kubectl, a folder stands for the manifests directly in it. */
async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true });
  const names = entries
    .filter((entry) => !entry.isDirectory() && /^[^.].*\.(ya?ml|json)$/i.test(entry.name))
    .map(({ name }) => name);
  if (names.length === 0) throw new InputError(`${path}: holds no .yaml, .yml or .json file`);
  return names.sort().map((name) => join(path, name));
}

const excesses = {
  document: `this document is too large: it has more than ${inputLimits.document.toLocaleString("en")} tokens; put large data in the image or a volume`,
  total: `the input is too large: it has more than ${inputLimits.total.toLocaleString("en")} tokens; give it to Muster in parts`,
};

/** Reads the files that the paths name. A path may be a file, a folder, or `-` for standard input. */
export async function readSources(paths: string[]): Promise<Source[]> {
  const sources: Source[] = [];
  // V8 would let the heap grow to several times the size of what the parser keeps.
  setFlagsFromString("--heap-growing-percent=30");
  const checkSize = sizeChecker(inputLimits);
  let bytes = 0;
  const add = async (name: string, stream: Readable): Promise<void> => {
    const source = await read(name, stream, bytes).catch(unreadable(name));
    const excess = checkSize(source.text);
    if (excess) throw new InputError(`${name}:${excess.line}: ${excesses[excess.limit]}`);
    bytes += Buffer.byteLength(source.text);
    sources.push(source);
  };
  for (const path of new Set(paths)) {
    if (path === "-") await add("<stdin>", process.stdin);
    else
      for (const file of await filesAt(path).catch(unreadable(path))) await add(file, createReadStream(file));
  }
  return sources;
}

/** Reads one text file, such as a script, as a manifest is read. `-` is standard input. */
export async function readText(path: string): Promise<string> {
  return (await read(path, path === "-" ? process.stdin : createReadStream(path)).catch(unreadable(path)))
    .text;
}
