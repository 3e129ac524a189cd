import { isUtf8 } from "node:buffer";
import { readdir, readlink } from "node:fs/promises";

/**
 * A file's name is bytes, which need not be UTF-8. As in Python, each high byte of such a name is held as a lone
 * surrogate, which no valid name has. Paths then stay strings, and `bytesOf` gives the file system the original.
 */

const surrogateBase = 0xdc00;

function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : surrogateBase + byte)));
}

/** Each part is decoded by itself, so that a folder has one spelling in every path that leads through it. */
export function pathFrom(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const parts = bytes.toString("latin1").split("/");
  return parts.map((part) => decodeName(Buffer.from(part, "latin1"))).join("/");
}

export function bytesOf(path: string): Buffer {
  const pieces = path.split(/(\p{Surrogate})/u);
  return Buffer.concat(
    pieces.map((piece, at) => (at % 2 ? Buffer.of(piece.charCodeAt(0) - surrogateBase) : Buffer.from(piece))),
  );
}

export async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(bytesOf(folder), "buffer")).map(decodeName);
}

export async function linkTextOf(path: string): Promise<string> {
  return pathFrom(await readlink(bytesOf(path), "buffer"));
}

/** The agent holds a path as a byte string, with one character for each byte. */
export function toPodText(path: string): string {
  return bytesOf(path).toString("latin1");
}

export function fromPodText(text: string): string {
  return pathFrom(Buffer.from(text, "latin1"));
}
