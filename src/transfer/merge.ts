import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { lstat, mkdir, rename, symlink } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { pathIn } from "./extract.ts";
import { entryAt, isWithin } from "./local.ts";
import { bytesOf, linkTextOf, namesIn } from "./raw-names.ts";

/** Moves downloaded files from temporary folders into place, so that none replaces another unasked. */

export async function digestOf(path: string): Promise<string> {
  if ((await lstat(bytesOf(path))).isSymbolicLink()) return `link to ${await linkTextOf(path)}`;
  const hash = createHash("sha256");
  await pipeline(createReadStream(bytesOf(path), { highWaterMark: 2 ** 20 }), hash);
  return hash.digest("hex");
}

/** Whether these paths are all files, or all links, with the same content. */
async function areSame(paths: string[]): Promise<boolean> {
  const stats = await Promise.all(paths.map((path) => lstat(bytesOf(path))));
  if (stats.some((each) => !(each.isFile() || each.isSymbolicLink()) || each.size !== stats[0]?.size))
    return false;
  const digests = new Set<string>();
  for (const path of paths) if (digests.add(await digestOf(path)).size > 1) return false;
  return true;
}

async function areFolders(paths: string[]): Promise<boolean> {
  return (await Promise.all(paths.map((path) => lstat(bytesOf(path))))).every((stats) => stats.isDirectory());
}

/** Moves an entry to a path where nothing is. */
async function moveTo(from: string, to: string): Promise<void> {
  await mkdir(bytesOf(dirname(to)), { recursive: true });
  if (await entryAt(to)) throw new Error(`two downloaded files would both be ${to}`);
  await rename(bytesOf(from), bytesOf(to));
}

/** The folder that holds what one pod sent. */
export interface PodFolder {
  rank: number;
  folder: string;
  /** The pod's links, which are not in the folder. Both paths start there. */
  links: { name: string; target: string }[];
}

/**
 * Makes the pods' links, each to where its own pod's copy of the target has gone. A link on which the pods do not agree
 * is added to `differing`.
 */
async function makeLinks(
  all: PodFolder[],
  merged: string,
  prefix: string,
  differing: string[],
): Promise<void> {
  const apart = (rank: number, name: string): string => pathIn(join(merged, `${prefix}${rank}`), name);
  const whereIs = (rank: number, name: string): string =>
    differing.some((path) => isWithin(path, name)) ? apart(rank, name) : pathIn(merged, name);
  const byPath = new Map<string, { rank: number; name: string; target: string }[]>();
  for (const { rank, links } of all) {
    for (const { name, target } of links) {
      const path = whereIs(rank, name);
      byPath.set(path, [...(byPath.get(path) ?? []), { rank, name, target: whereIs(rank, target) }]);
    }
  }
  const targets = new Map<string, string>();
  for (const [path, links] of byPath) {
    const isShared = links.every(({ target }) => target === links[0]!.target) && !(await entryAt(path));
    if (!isShared) differing.push(links[0]!.name);
    for (const { rank, name, target } of links) targets.set(isShared ? path : apart(rank, name), target);
  }
  // Every folder is made before any link, so that no link is made through another.
  for (const path of targets.keys()) await mkdir(bytesOf(dirname(path)), { recursive: true });
  for (const [path, target] of targets)
    await symlink(bytesOf(relative(dirname(path), target) || "."), bytesOf(path));
}

/**
 * Moves the pods' files into the empty folder `merged`. Where pods have the same file, one copy is kept. Where they
 * have different files at one path, each goes to `<prefix><rank>/<path>`. Resolves with those paths, and the prefix.
 */
export async function mergePods(
  all: PodFolder[],
  merged: string,
): Promise<{ differing: string[]; prefix: string }> {
  const topNames = (await Promise.all(all.map(({ folder }) => namesIn(folder)))).flat();
  let prefix = "pod-";
  while (all.some(({ rank }) => topNames.includes(`${prefix}${rank}`))) prefix = `from-${prefix}`;
  const differing: string[] = [];
  const mergeFolder = async (pods: PodFolder[], path: string): Promise<void> => {
    await mkdir(bytesOf(join(merged, path)), { recursive: true });
    const holders = new Map<string, PodFolder[]>();
    for (const pod of pods)
      for (const name of await namesIn(join(pod.folder, path)))
        holders.set(name, [...(holders.get(name) ?? []), pod]);
    for (const [name, some] of holders) await mergeEntry(some, join(path, name));
  };
  const mergeEntry = async (pods: PodFolder[], path: string): Promise<void> => {
    const copies = pods.map(({ folder }) => join(folder, path));
    if (pods.length === 1 || (await areSame(copies))) return moveTo(copies[0]!, join(merged, path));
    if (await areFolders(copies)) return mergeFolder(pods, path);
    differing.push(path);
    for (const { rank, folder } of pods)
      await moveTo(join(folder, path), join(merged, `${prefix}${rank}`, path));
  };
  await mergeFolder(all, "");
  await makeLinks(all, merged, prefix, differing);
  return { differing, prefix };
}

/** What it takes to move one folder's content into another. */
export interface Placement {
  /** The paths at which the destination has nothing. */
  added: string[];
  /** Those at which it has a different file or link. */
  changed: string[];
  /** Those at which one side has a folder and the other does not. A link to a folder is not followed. */
  blocked: string[];
}

export async function planPlacement(from: string, to: string): Promise<Placement> {
  const placement: Placement = { added: [], changed: [], blocked: [] };
  const compare = async (path: string): Promise<void> => {
    const pair = [join(from, path), join(to, path)];
    const [ours, theirs] = await Promise.all(pair.map(entryAt));
    if (!theirs) placement.added.push(path);
    else if (ours?.isDirectory() !== theirs.isDirectory()) placement.blocked.push(path);
    else if (theirs.isDirectory())
      for (const name of await namesIn(join(from, path))) await compare(join(path, name));
    else if (!(await areSame(pair))) placement.changed.push(path);
  };
  for (const name of await namesIn(from)) await compare(name);
  return placement;
}

/** Moves a folder to the first of `name`, `name-2` and so on that is free in `parent`. Resolves with that path. */
export async function moveToFreeName(from: string, parent: string, name: string): Promise<string> {
  for (let number = 1; ; number++) {
    const path = join(parent, number === 1 ? name : `${name}-${number}`);
    if (!(await entryAt(path))) return rename(from, path).then(() => path);
  }
}
