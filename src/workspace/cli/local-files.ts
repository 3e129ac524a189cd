import { createHash } from "node:crypto";
import { closeSync, fstatSync, openSync, readSync, type Stats, statSync } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import { type Entry, filesOf, haveSameContent, type Tree, type TreeList } from "../../protocol/tree.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import { Meter } from "../../terminal/meter.ts";
import { shown } from "../../terminal/names.ts";
import { failedTo, LocalError } from "../../transfer/local.ts";
import type { Item } from "../../transfer/pack.ts";
import { bytesOf, toPodText } from "../../transfer/raw-names.ts";

/** Reads the local files of an upload: first for their digests, and then for the content that a workspace lacks. */

/** Some file systems stamp files by the second or two, so a file that is this fresh may change again unseen. */
const freshMs = 2000;
const buffer = Buffer.allocUnsafe(2 ** 20);

function rewritten({ path }: Item): LocalError {
  return new LocalError(`${shown(path)} was rewritten while it was being sent`);
}

export function stampOf({ size, mtimeMs, ctimeMs, ino }: Stats): string {
  return `${size} ${mtimeMs} ${ctimeMs} ${ino}`;
}

function reading<T>({ path }: Item, read: (file: number) => T): T {
  try {
    const file = openSync(bytesOf(path), "r");
    try {
      return read(file);
    } finally {
      closeSync(file);
    }
  } catch (error) {
    return failedTo(`read ${shown(path)}`)(error as Error);
  }
}

/** A file that grows, such as the log of this very command, is taken up to the length that it had. */
async function digestOf(item: Item, onRead: (size: number) => void = () => undefined): Promise<string> {
  const hash = createHash("sha256");
  for (let at = 0; at < item.stats.size; ) {
    const size = reading(item, (file) =>
      readSync(file, buffer, 0, Math.min(buffer.length, item.stats.size - at), at),
    );
    if (size === 0) throw rewritten(item);
    hash.update(buffer.subarray(0, size));
    at += size;
    onRead(size);
    if (size === buffer.length) await breathe();
  }
  const after = reading(item, (file) => fstatSync(file));
  if (after.mtimeMs !== item.stats.mtimeMs && after.size <= item.stats.size) throw rewritten(item);
  return hash.digest("hex");
}

async function describeFile(
  item: Item,
  stored: Entry | undefined,
  origin: string | undefined,
  meter: Meter,
): Promise<Entry> {
  const { stats } = item;
  const entry: Entry = {
    kind: "file",
    digest: await digestOf(item, (size) => (meter.done += size)),
    size: stats.size,
    mode: (stats.mode & 0o777) | 0o600,
    modifiedAt: stats.mtimeMs / 1000,
    stamp: Date.now() > stats.ctimeMs + freshMs ? stampOf(stats) : undefined,
  };
  // A result that was downloaded and comes back stays the job's, and does not go when the user deletes their copy.
  const isResult = stored && !stored.origin && haveSameContent(stored, entry);
  return isResult ? entry : { ...entry, origin };
}

/** Describes the local files. One that the workspace knows by its stamp is not read. */
export async function describe(items: Map<string, Item>, head: Tree, origin?: string): Promise<Tree> {
  const tree: Tree = new Map();
  const isKnown = ([path, { stats }]: [string, Item]): boolean => head.get(path)?.stamp === stampOf(stats);
  const meter = new Meter(
    "Reading",
    [...items].reduce((sum, pair) => sum + (isKnown(pair) ? 0 : pair[1].stats.size), 0),
  );
  try {
    for (const [path, item] of items) {
      const { stats, linkText } = item;
      const own = { origin: origin ?? item.origin };
      if (linkText) tree.set(path, { kind: "link", target: toPodText(linkText), ...own });
      else if (stats.isDirectory())
        tree.set(path, { kind: "folder", mode: (stats.mode & 0o777) | 0o700, ...own });
      else if (isKnown([path, item])) tree.set(path, head.get(path)!);
      else tree.set(path, await describeFile(item, head.get(path), own.origin, meter));
      if (tree.size % 256 === 0) await breathe();
    }
  } finally {
    meter.stop();
  }
  return tree;
}

/** Resolves with the number of bytes that it has sent. */
export async function sendContent(
  workspace: WorkspaceClient,
  changes: TreeList,
  items: Map<string, Item>,
): Promise<number> {
  const files = filesOf(changes).map(([path, entry]) => ({ ...entry, item: items.get(path)! }));
  const missing = files.length > 0 ? await workspace.missing(files) : [];
  const meter = new Meter(
    "Uploading",
    missing.reduce((sum, { size }) => sum + size, 0),
  );
  await workspace
    .put(missing, ({ item }, offset, size) => {
      const bytes = Buffer.allocUnsafe(size);
      if (reading(item, (file) => readSync(file, bytes, 0, size, offset)) < size) throw rewritten(item);
      meter.done += size;
      return bytes;
    })
    .finally(() => meter.stop());
  for (const { item, digest } of missing) {
    const stats = statSync(bytesOf(item.path), { throwIfNoEntry: false });
    if ((!stats || stampOf(stats) !== stampOf(item.stats)) && (await digestOf(item)) !== digest)
      throw rewritten(item);
  }
  return meter.total;
}
