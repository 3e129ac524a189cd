import { createHash } from "node:crypto";
import { type FileHandle, open } from "node:fs/promises";
import { type ArchiveMessage, blockBytes } from "../../../protocol/files.ts";
import { encodeFrame } from "../../../protocol/frames.ts";
import type { Entry, Tree } from "../../../protocol/tree.ts";
import { shown } from "../../../terminal/names.ts";
import { digestOfTree } from "../../../transfer/digest.ts";
import { failedTo, LocalError } from "../../../transfer/local.ts";
import type { Item, Upload } from "../../../transfer/pack.ts";
import { bytesOf, toPodText } from "../../../transfer/raw-names.ts";
import type { Parcel } from "./pod-transfer.ts";

/** Reads local files as the archive that a pod unpacks. */

const frameOf: (message: ArchiveMessage) => Uint8Array = encodeFrame;

/** A job may wait long for its pods, and a file is sent as it is then. */
async function* fileFrames({ path, name }: Item, file: FileHandle): AsyncGenerator<Uint8Array, Entry> {
  const hash = createHash("sha256");
  const { mode, size, mtimeMs } = await file.stat();
  yield frameOf({
    type: "file",
    path: toPodText(name),
    mode: (mode & 0o777) | 0o600,
    modifiedAt: mtimeMs / 1000,
  });
  const buffer = Buffer.allocUnsafe(Math.min(size, blockBytes));
  let left = size;
  while (left > 0) {
    const { bytesRead } = await file.read(buffer, 0, Math.min(left, blockBytes));
    if (bytesRead === 0) break;
    left -= bytesRead;
    hash.update(buffer.subarray(0, bytesRead));
    yield frameOf({ type: "data", bytes: buffer.subarray(0, bytesRead) });
  }
  // A file that grows, such as the log of this very command, is sent up to the length that it had.
  const after = await file.stat();
  if (left > 0 || (after.mtimeMs !== mtimeMs && after.size <= size))
    throw new LocalError(`${shown(path)} was rewritten while it was being sent`);
  return { kind: "file", digest: hash.digest("hex"), size, mode, modifiedAt: mtimeMs / 1000 };
}

/** Returns what the frames have held. */
async function* framesOf(item: Item): AsyncGenerator<Uint8Array, Entry> {
  const { stats, linkText } = item;
  const entry = { path: toPodText(item.name), modifiedAt: stats.mtimeMs / 1000 };
  if (linkText) {
    yield frameOf({ type: "link", ...entry, target: toPodText(linkText) });
    return { kind: "link", target: toPodText(linkText) };
  }
  if (stats.isDirectory()) {
    yield frameOf({ type: "folder", ...entry, mode: (stats.mode & 0o777) | 0o700 });
    return { kind: "folder", mode: stats.mode };
  }
  const file = await open(bytesOf(item.path));
  try {
    return yield* fileFrames(item, file);
  } finally {
    await file.close();
  }
}

/** `onDigest` gets the upload's digest whenever all of it has been read. */
export function archiveOf(
  { items, bytes, overwriteAt }: Upload,
  onDigest?: (digest: string) => void,
): Parcel {
  async function* read(): AsyncGenerator<Uint8Array> {
    const tree: Tree = new Map();
    // The choice travels in the archive, since the pods pass that on to each other.
    if (overwriteAt) yield frameOf({ type: "overwrite", at: overwriteAt });
    for (const item of items) {
      try {
        tree.set(toPodText(item.name), yield* framesOf(item));
      } catch (error) {
        failedTo(`read ${shown(item.path)}`)(error as Error);
      }
    }
    onDigest?.(digestOfTree(tree));
  }
  return { bytes, read };
}

/** An archive with one file, which holds this content. */
export function archiveWith(path: string, content: Parcel): Parcel {
  async function* read(): AsyncGenerator<Uint8Array> {
    yield frameOf({ type: "file", path, mode: 0o600, modifiedAt: Date.now() / 1000 });
    for await (const bytes of content.read()) yield frameOf({ type: "data", bytes });
  }
  return { bytes: content.bytes, read };
}
