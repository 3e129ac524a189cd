import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { shown } from "../../../terminal/names.ts";
import { failedTo, LocalError } from "./local.ts";
import type { Item, Upload } from "./pack.ts";
import { bytesOf } from "./raw-names.ts";

/** Writes an upload as a pax archive. The tar libraries for Node can write only names that are UTF-8. */

const recordBytes = 512;
const types = { file: "0", link: "2", folder: "5", attributes: "x" };

function padding(size: number): Buffer {
  return Buffer.alloc(-size & (recordBytes - 1));
}

function ustarHeader(type: string, mode: number, size: number): Buffer {
  const header = Buffer.alloc(recordBytes);
  const octal = (value: number, digits: number): string => value.toString(8).padStart(digits, "0");
  header.write("entry");
  header.write(
    `${octal(mode, 7)}\0${octal(0, 7)}\0${octal(0, 7)}\0${octal(size, 11)}\0${octal(0, 11)}\0`,
    100,
  );
  header.write(`        ${type}`, 148);
  header.write("ustar\x0000", 257);
  const sum = header.reduce((total, byte) => total + byte, 0);
  header.write(`${octal(sum, 6)}\0`, 148);
  return header;
}

/** An attribute's line starts with its own length, which counts the digits of that length. */
function attribute([key, value]: [string, string | number]): Buffer {
  const rest = bytesOf(` ${key}=${value}\n`);
  const length = rest.length + String(rest.length + String(rest.length).length).length;
  return Buffer.concat([Buffer.from(String(length)), rest]);
}

function headerOf(type: string, mode: number, attributes: Record<string, string | number>): Buffer {
  const lines = Buffer.concat(Object.entries(attributes).map(attribute));
  const first = ustarHeader(types.attributes, mode, lines.length);
  return Buffer.concat([first, lines, padding(lines.length), ustarHeader(type, mode, 0)]);
}

async function* contentOf(path: string, size: number, mtimeMs: number): AsyncGenerator<Buffer> {
  if (size === 0) return;
  let read = 0;
  for await (const chunk of createReadStream(bytesOf(path), { highWaterMark: 2 ** 18, end: size - 1 })) {
    read += (chunk as Buffer).length;
    yield chunk as Buffer;
  }
  // A file that grows, such as the log of this very command, is sent up to the length that it had.
  const after = await stat(bytesOf(path));
  if (read < size || (after.mtimeMs !== mtimeMs && after.size <= size))
    throw new LocalError(`${shown(path)} was rewritten while it was being sent`);
  if (size % recordBytes) yield padding(size);
}

async function* entryOf({ path, name, stats: listed, linkText }: Item): AsyncGenerator<Buffer> {
  // A job may wait long for its pods, and a file is sent as it is then.
  const stats = listed.isFile() ? await stat(bytesOf(path)) : listed;
  const mode = (stats.mode & 0o777) | 0o600;
  const attributes = { path: name, mtime: (stats.mtimeMs / 1000).toFixed(6) };
  if (linkText) yield headerOf(types.link, mode, { ...attributes, linkpath: linkText });
  else if (stats.isDirectory()) yield headerOf(types.folder, mode | 0o700, attributes);
  else {
    yield headerOf(types.file, mode, { ...attributes, size: stats.size });
    yield* contentOf(path, stats.size, stats.mtimeMs);
  }
}

/** Reads the files as a tar archive. */
export async function* archiveOf({ items, overwriteAt }: Upload): AsyncGenerator<Buffer> {
  // The choice travels in the archive, since the pods pass that on to each other. `pod/files/unpack.sh` reads it.
  if (overwriteAt) yield headerOf(types.file, 0o600, { path: ".muster-overwrite", mtime: overwriteAt });
  for (const item of items) {
    try {
      yield* entryOf(item);
    } catch (error) {
      failedTo(`read ${shown(item.path)}`)(error as Error);
    }
  }
  yield Buffer.alloc(2 * recordBytes);
}
