import {
  ancestorsOf,
  contentOf,
  type Entry,
  haveSameContent,
  removed,
  type Tree,
  type TreeList,
} from "../tree.ts";
import type { Clash } from "./calls.ts";
import { combine } from "./merge.ts";

/**
 * Passes files between runs that were submitted from one folder. Each run has an upload of its own, so a path can have
 * many versions. What each version has replaced tells an outdated file from one that the user has edited, with no clock.
 */

/** `maker` is the run that wrote this content. It is unset for what the user has uploaded. */
export interface Version {
  content: string;
  maker?: string;
}

/** What a run, and the runs before it, have done at one path. Workspaces store this. */
export interface PathHistory {
  /** It is unset if the user's file has won. */
  latest?: { entry: Entry; maker: string };
  /** The versions that have been replaced, from the oldest. */
  older: Version[];
}

export type Lineage = Map<string, PathHistory>;

export function isSameVersion(first: Version, second: Version): boolean {
  return first.content === second.content && first.maker === second.maker;
}

export function versionOf({ entry, maker }: { entry: Entry; maker?: string }): Version {
  return { content: contentOf(entry), maker };
}

function distinct(versions: Version[]): Version[] {
  return [...new Map(versions.map((each) => [`${each.maker} ${each.content}`, each])).values()];
}

export function changesOf(lineage: Lineage): TreeList {
  return [...lineage].flatMap(([path, { latest }]): TreeList => (latest ? [[path, latest.entry]] : []));
}

function isLeaf(entry: Entry | undefined): boolean {
  return entry?.kind === "file" || entry?.kind === "link";
}

/** Whether one predecessor's version still counts. It does not if another's has replaced it, or the user's has. */
function stands({ latest, older }: PathHistory, all: PathHistory[], uploaded: Entry | undefined): boolean {
  if (!latest) return false;
  const replaced = all.flatMap((each) => each.older);
  if (replaced.some((each) => isSameVersion(each, versionOf(latest)))) return false;
  const made = [...replaced, ...all.flatMap((each) => (each.latest ? versionOf(each.latest) : []))];
  const known = [...older, ...made.filter(({ maker }) => maker)];
  return !uploaded || known.some(({ content }) => content === contentOf(uploaded));
}

/** The history of a path, once `latest` has been chosen among the predecessors' versions. */
function joinHistories(
  all: PathHistory[],
  latest: PathHistory["latest"],
  uploaded: Entry | undefined,
): PathHistory {
  const others = [...all.flatMap((each) => each.latest ?? []), ...(uploaded ? [{ entry: uploaded }] : [])];
  const older = distinct([
    ...all.flatMap((each) => each.older),
    ...others.filter(({ entry }) => !latest || !haveSameContent(entry, latest.entry)).map(versionOf),
  ]);
  // The user may have made a fetched file executable. If a run has changed only the mode, `older` has the same content.
  const isFetched =
    latest?.entry.kind === "file" &&
    uploaded?.kind === "file" &&
    haveSameContent(uploaded, latest.entry) &&
    !older.some(({ content }) => content === uploaded.digest);
  return { latest: isFetched ? { ...latest, entry: uploaded } : latest, older };
}

/** Where the writers' copies have moved to folders, the version that they were given must not pass for their result. */
export function withoutClashes(tree: Tree, clashes: Clash[]): Tree {
  for (const path of clashes.flatMap(({ paths }) => paths)) if (!tree.has(path)) tree.set(path, removed);
  return tree;
}

/** What a run takes from its predecessors, which is to be applied to its upload. Where they disagree, each gets a folder. */
export function inherit(
  predecessors: { name: string; lineage: Lineage }[],
  upload: Tree,
): { lineage: Lineage; clashes: Clash[] } {
  const histories = new Map<string, PathHistory[]>();
  for (const [path, history] of predecessors.flatMap(({ lineage }) => [...lineage]))
    histories.set(path, [...(histories.get(path) ?? []), history]);
  const makers = new Map<Entry, string>();
  const writers = predecessors.map(({ name, lineage }) => {
    const tree: Tree = new Map();
    for (const [path, history] of lineage) {
      if (!stands(history, histories.get(path)!, upload.get(path))) continue;
      tree.set(path, history.latest!.entry);
      makers.set(history.latest!.entry, history.latest!.maker);
    }
    return { folder: isLeaf(upload.get(name)) ? `from-${name}` : name, tree };
  });
  const { tree, clashes } = combine(writers, "predecessors");
  withoutClashes(tree, clashes);
  const isHidden = (path: string): boolean =>
    ancestorsOf(path).some((each) => isLeaf(tree.get(each) ?? upload.get(each)));
  const lineage: Lineage = new Map();
  for (const path of new Set([...histories.keys(), ...tree.keys()])) {
    const [entry, uploaded] = [tree.get(path), upload.get(path)];
    // A copy that has just moved to a folder has no history at its new path, so the user's file there wins.
    const isTaken = entry && !isHidden(path) && (histories.has(path) || !uploaded);
    const latest = isTaken ? { entry, maker: makers.get(entry) ?? "merge" } : undefined;
    lineage.set(path, joinHistories(histories.get(path) ?? [], latest, uploaded));
  }
  return { lineage, clashes };
}

/** Adds what the run `maker` has made, changed or removed to what it has inherited. */
export function extend(inherited: Lineage, upload: Tree, changes: Tree, maker: string): Lineage {
  const lineage = new Map(inherited);
  for (const [path, entry] of changes) {
    const [{ latest, older = [] } = {} as PathHistory, uploaded] = [inherited.get(path), upload.get(path)];
    const given = latest ?? (uploaded && { entry: uploaded });
    lineage.set(path, {
      latest: { entry, maker },
      older: distinct(given ? [...older, versionOf(given)] : older),
    });
  }
  return lineage;
}
