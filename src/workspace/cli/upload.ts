import { createHash } from "node:crypto";
import { closeSync, fstatSync, openSync, readSync, type Stats, statSync } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import {
  ancestorsOf,
  type Entry,
  filesOf,
  haveSameContent,
  removed,
  type Tree,
  type TreeList,
} from "../../protocol/tree.ts";
import { mostEntries, type Run } from "../../protocol/workspace/calls.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import { InputError } from "../../terminal/errors.ts";
import { byteSize, counted, Meter } from "../../terminal/meter.ts";
import { shown, someOf } from "../../terminal/names.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { failedTo, LocalError } from "../../transfer/local.ts";
import type { Item, Upload } from "../../transfer/pack.ts";
import { bytesOf, fromPodText, toPodText } from "../../transfer/raw-names.ts";

/** Sends local files to a workspace. Only content that the workspace lacks travels. */

export interface Destination {
  /** The run that is to start with these files. What the user has deleted since an earlier upload then goes too. */
  run?: Run;
  /** The folder in the workspace, if not its top. */
  folder?: string;
}

/** Some file systems stamp files by the second or two, so a file that is this fresh may change again unseen. */
const freshMs = 2000;
const buffer = Buffer.allocUnsafe(2 ** 20);

export function fitsWorkspace({ items }: Upload): boolean {
  return items.length <= mostEntries;
}

export const tooManyFiles = `a workspace takes ${mostEntries} files and folders in one upload; pack them with tar, or leave some out with a .musterignore`;

export function requireFit(upload: Upload): void {
  if (!fitsWorkspace(upload)) throw new InputError(tooManyFiles);
}

function rewritten({ path }: Item): LocalError {
  return new LocalError(`${shown(path)} was rewritten while it was being sent`);
}

function stampOf({ size, mtimeMs, ctimeMs, ino }: Stats): string {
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

/** Describes the local files. One that the workspace knows by its stamp is not read. */
async function describe(items: Map<string, Item>, head: Tree, origin?: string): Promise<Tree> {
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
      else {
        const digest = await digestOf(item, (size) => (meter.done += size));
        const stamp = Date.now() > stats.ctimeMs + freshMs ? stampOf(stats) : undefined;
        const fields = {
          size: stats.size,
          mode: (stats.mode & 0o777) | 0o600,
          modifiedAt: stats.mtimeMs / 1000,
        };
        // A result that was downloaded and comes back stays the job's, and does not go when the user deletes their copy.
        const isResult =
          head.has(path) &&
          !head.get(path)!.origin &&
          haveSameContent(head.get(path), { kind: "file", digest, ...fields });
        tree.set(path, { kind: "file", digest, ...fields, stamp, ...(isResult ? {} : own) });
        if (tree.size % 256 === 0) await breathe();
      }
    }
  } finally {
    meter.stop();
  }
  return tree;
}

/** Throws if the upload would replace what a job, or someone else, has put there. */
function checkReplacements(name: string, tree: Tree, head: Tree, mayOverwrite: boolean): void {
  const others = [...head].filter(
    ([path, { origin }]) => !origin || !tree.has(path) || origin !== tree.get(path)!.origin,
  );
  const newer: string[] = [];
  for (const [path, theirs] of others) {
    const ours = tree.get(path);
    const hider = theirs.origin
      ? undefined
      : ancestorsOf(path).find((each) => (tree.get(each)?.kind ?? "folder") !== "folder");
    if (hider ?? (ours?.kind === "folder" && theirs.kind !== "folder"))
      throw new Error(
        `${shown(fromPodText(hider ?? path))} is ${hider ? "a" : "no"} folder in the workspace ${name}, so yours cannot replace it`,
      );
    if (
      ours?.kind === "file" &&
      theirs.kind === "file" &&
      ours.digest !== theirs.digest &&
      theirs.modifiedAt > ours.modifiedAt
    )
      newer.push(fromPodText(path));
  }
  if (newer.length > 0 && !mayOverwrite)
    throw new Error(
      `the workspace ${name} has a newer copy of ${someOf(newer)}; leave out yours, or add --overwrite to replace it`,
    );
}

async function sendContent(
  workspace: WorkspaceClient,
  changes: TreeList,
  items: Map<string, Item>,
): Promise<{ size: number }[]> {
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
  return missing;
}

function isSameEntry(ours: Entry, theirs: Entry | undefined): boolean {
  return ours === theirs || JSON.stringify(ours) === JSON.stringify(theirs);
}

/** Sends an upload, and says what it has changed. */
export async function sendUpload(
  workspace: WorkspaceClient,
  name: string,
  upload: Upload,
  { run, folder }: Destination,
): Promise<void> {
  const items = new Map(
    upload.items.map((item) => [toPodText(folder ? `${folder}/${item.name}` : item.name), item]),
  );
  const ignored = new Set(upload.ignored.map(toPodText));
  for (;;) {
    const { revision, tree: list } = await workspace.call("head", null);
    const head = new Map(list);
    const tree = await describe(items, head, run ? undefined : "cp");
    checkReplacements(name, tree, head, !!upload.overwriteAt);
    const absent = run
      ? list.filter(([path, { origin }]) => upload.origins.includes(origin ?? "") && !tree.has(path))
      : [];
    // What a .musterignore leaves out is still on this machine, so it has not been deleted.
    const isIgnored = ([path]: TreeList[number]): boolean =>
      [path, ...ancestorsOf(path)].some((each) => ignored.has(each));
    const deleted = absent.filter((pair) => !isIgnored(pair));
    const changes = [...tree].filter(([path, entry]) => !isSameEntry(entry, head.get(path)));
    const sent = await sendContent(workspace, changes, items);
    const isStored = await workspace.call("upload", {
      revision,
      changes: [...deleted.map(([path]): TreeList[number] => [path, removed]), ...changes],
      run,
      tree: run && [...tree, ...absent.filter(isIgnored)],
    });
    if (!isStored) continue;
    const differing = changes.filter(
      ([path, entry]) => entry.kind !== "folder" && !haveSameContent(entry, head.get(path)),
    ).length;
    const amount = `${counted(differing, "file")} (${byteSize(sent.reduce((sum, { size }) => sum + size, 0))})`;
    const rest = differing < upload.files ? `; it already had the other ${upload.files - differing}` : "";
    printStderr(
      differing > 0 || upload.files === 0
        ? `Uploaded ${amount} to the workspace ${name}${rest}`
        : `The workspace ${name} already has ${upload.files === 1 ? "the file" : `all ${upload.files} files`}`,
    );
    const gone = deleted.flatMap(([path, { kind }]) => (kind === "folder" ? [] : fromPodText(path)));
    if (gone.length > 0) printStderr(`Removed ${someOf(gone)} from it, which you have deleted here`);
    return;
  }
}
