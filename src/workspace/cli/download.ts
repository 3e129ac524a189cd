import { createHash, type Hash } from "node:crypto";
import { closeSync, futimesSync, mkdirSync, openSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { nameMatcher } from "../../agent/system/patterns.ts";
import { ancestorsOf, type Entry, filesOf, normalizePath, type Tree } from "../../protocol/tree.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import { byteSize, Meter } from "../../terminal/meter.ts";
import { shown, someOf } from "../../terminal/names.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { DamagedError } from "../../transfer/exchange.ts";
import { pathIn } from "../../transfer/extract.ts";
import { entryAt, failedTo } from "../../transfer/local.ts";
import { digestOf } from "../../transfer/merge.ts";
import { type Place, place } from "../../transfer/place.ts";
import { bytesOf, fromPodText, linkTextOf, toPodText } from "../../transfer/raw-names.ts";
import { withStaging } from "../../transfer/staging.ts";
import { stampOf } from "./local-files.ts";

/** Copies files from a workspace to a local folder. None appears there until all have arrived and been checked. */

/** Makes a test of whether a download's pattern matches a path, or a folder that holds it. */
export function pathMatcher(pattern: string): (path: string) => boolean {
  const plain = normalizePath(`./${toPodText(pattern)}`);
  const tests = plain
    .split("/")
    .filter(Boolean)
    .map((part) => (part === "**" ? undefined : nameMatcher(part)));
  const matchesFrom = (names: string[], at: number, next: number): boolean => {
    if (next === tests.length) return true;
    if (at === names.length) return false;
    const test = tests[next];
    if (test) return test(names[at]!) && matchesFrom(names, at + 1, next + 1);
    return (
      matchesFrom(names, at, next + 1) || (!names[at]!.startsWith(".") && matchesFrom(names, at + 1, next))
    );
  };
  return (path) => [path, ...ancestorsOf(path)].includes(plain) || matchesFrom(path.split("/"), 0, 0);
}

export function topNamesOf(paths: Iterable<string>): string[] {
  return [...new Set(Array.from(paths, (path) => fromPodText(path.split("/")[0]!)))].sort(
    new Intl.Collator("en", { numeric: true }).compare,
  );
}

export interface Comparison {
  /** The files that the local folder has already. */
  same: Set<string>;
  /** The local files that are older versions of results, each with what `stampAt` gave before it was read. */
  replaceable: Map<string, string | undefined>;
  hasConflict: boolean;
}

export async function stampAt(local: string): Promise<string | undefined> {
  const stats = await entryAt(local);
  return stats && stampOf(stats);
}

/** Whether a local path is this very file or link. */
async function holds(local: string, entry: Entry | undefined): Promise<boolean> {
  const stats = entry && (await entryAt(local).catch(() => undefined));
  if (entry?.kind === "file")
    return !!stats?.isFile() && stats.size === entry.size && (await digestOf(local)) === entry.digest;
  return (
    entry?.kind === "link" && !!stats?.isSymbolicLink() && toPodText(await linkTextOf(local)) === entry.target
  );
}

async function compare(tree: Tree, earlier: Tree, { to, overwrite }: Place): Promise<Comparison> {
  const comparison: Comparison = { same: new Set(), replaceable: new Map(), hasConflict: false };
  for (const [path, entry] of tree) {
    const local = pathIn(to, fromPodText(path));
    const stats = await entryAt(local).catch(() => null);
    if (stats === undefined || (stats?.isDirectory() && entry.kind === "folder")) continue;
    if (await holds(local, entry)) comparison.same.add(path);
    else if (await holds(local, earlier.get(path)))
      comparison.replaceable.set(fromPodText(path), stats ? stampOf(stats) : undefined);
    else comparison.hasConflict ||= !overwrite || !stats || stats.isDirectory() || entry.kind === "folder";
  }
  return comparison;
}

/** What a workspace sends is not trusted. Every folder and file is made before any link, so nothing is written through one. */
async function writeTree(workspace: WorkspaceClient, tree: Tree, root: string, meter: Meter): Promise<void> {
  const localOf = (path: string): string => pathIn(root, fromPodText(path));
  const folders = new Set(
    [...tree].map(([path, { kind }]) => (kind === "folder" ? localOf(path) : dirname(localOf(path)))),
  );
  for (const folder of [root, ...folders]) mkdirSync(bytesOf(folder), { recursive: true });
  let open: { file: number; hash: Hash } | undefined;
  try {
    await workspace.get(
      filesOf(tree).map(([path, entry]) => ({ ...entry, path })),
      ({ path, size, mode, modifiedAt, digest }, offset, bytes) => {
        const { file, hash } = (open ??= {
          file: openSync(bytesOf(localOf(path)), "wx", (mode & 0o777) | 0o600),
          hash: createHash("sha256"),
        });
        writeFileSync(file, bytes);
        hash.update(bytes);
        meter.done += bytes.length;
        if (offset + bytes.length < size) return;
        futimesSync(file, modifiedAt, modifiedAt);
        open = undefined;
        closeSync(file);
        if (hash.digest("hex") !== digest)
          throw new DamagedError(`${shown(fromPodText(path))} has the wrong digest`);
      },
    );
  } finally {
    if (open) closeSync(open.file);
  }
  for (const [path, entry] of tree)
    if (entry.kind === "link") symlinkSync(Buffer.from(entry.target, "latin1"), bytesOf(localOf(path)));
}

/** The files among these that nobody has written since they were compared. The user may edit one during a long download. */
async function untouched(stamps: Map<string, string | undefined>, to: string): Promise<Set<string>> {
  const paths = new Set<string>();
  for (const [path, stamp] of stamps) if ((await stampAt(pathIn(to, path))) === stamp) paths.add(path);
  return paths;
}

/** Downloads a tree that has been compared with the local folder, and says so. */
export function deliver(
  workspace: WorkspaceClient,
  tree: Tree,
  destination: Place,
  { same, replaceable, hasConflict }: Comparison,
): Promise<void> {
  return withStaging(destination.to, async (staging) => {
    const due = new Map([...tree].filter(([path]) => hasConflict || !same.has(path)));
    const meter = new Meter(
      "Downloading",
      filesOf(due).reduce((sum, [, { size }]) => sum + size, 0),
    );
    await writeTree(workspace, due, join(staging, "merged"), meter).finally(() => meter.stop());
    const outdated = await untouched(replaceable, destination.to);
    const where = shown(join(await place(join(staging, "merged"), destination, outdated), "/"));
    const names = topNamesOf(
      [...due].flatMap(([path, { kind }]) => (kind === "folder" && same.size > 0 ? [] : path)),
    );
    const rest = !hasConflict && same.size > 0 ? `, which already had the other ${same.size}` : "";
    if (names.length > 0)
      printStderr(`Downloaded ${someOf(names)} (${byteSize(meter.total)}) into ${where}${rest}`);
    else if (same.size > 0) printStderr(`${where} already has ${someOf(topNamesOf(same))}`);
  }).catch(failedTo(`write in ${shown(destination.to)}`));
}

/** Downloads a tree, and says so. `earlier` is what earlier downloads delivered, which may be replaced if it is unedited. */
export async function downloadTree(
  workspace: WorkspaceClient,
  tree: Tree,
  destination: Place,
  earlier: Tree = new Map(),
): Promise<void> {
  const comparison = await compare(tree, earlier, destination).catch(
    failedTo(`write in ${shown(destination.to)}`),
  );
  return deliver(workspace, tree, destination, comparison);
}

/**
 * Deals with the unedited files that an earlier download delivered, and that are no longer results. One that has only
 * moved to the folder of its point is removed, so that it is not counted twice. The others are named.
 */
export async function tidyEarlier(
  tree: Tree,
  earlier: Tree,
  { to, patterns }: Place & { patterns: string[] },
): Promise<void> {
  const localOf = (path: string): string => pathIn(to, fromPodText(path));
  const places = new Map(
    filesOf(tree).map(([path, { digest }]) => [`${digest} ${path.replace(/^[^/]*\//, "")}`, path]),
  );
  const tests = patterns.map(pathMatcher);
  const [moved, stale] = [[] as string[], [] as string[]];
  for (const [path, entry] of filesOf(earlier)) {
    if (tree.has(path) || !(await holds(localOf(path), entry))) continue;
    const place = places.get(`${entry.digest} ${path}`);
    if (place && (await holds(localOf(place), entry))) {
      rmSync(bytesOf(localOf(path)));
      moved.push(fromPodText(path));
    } else if (tests.some((test) => test(path))) stale.push(fromPodText(path));
  }
  if (moved.length > 0)
    printStderr(`Moved the earlier download of ${someOf(moved)} to the folder of its point.`);
  if (stale.length > 0)
    printStderr(
      `muster: warning: ${someOf(stale)} came with an earlier download, and is no result of the latest jobs`,
    );
}
