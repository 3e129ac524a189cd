import type { ListedEntry } from "./files.ts";
import { ancestorsOf, isMustersOwn, normalizePath } from "./tree.ts";

/** Chooses the results among the files that a download's patterns match. The CLI does so, or else the pod that stores them. */

export interface Match {
  /** The path by which the pod knows it. */
  path: string;
  /** Its path below the local folder. */
  name: string;
  kind: ListedEntry["kind"];
  /** The `name` of what a link points to. */
  target?: string;
  /** The positions of the patterns that match it, or a folder that holds it. */
  patterns: number[];
  size: number;
  /** This stays the same for as long as nothing writes to the file or replaces it. */
  content: string;
  /** This also changes if the file is moved, or is reached by another path. */
  version: string;
  /** Its size and time, which a copy that keeps the time has too. */
  stamp: string;
  /** When its inode last changed, in milliseconds since the epoch. */
  changedAt: number;
}

export function nameOf(path: string): string {
  return normalizePath(`./${path}`) || ".";
}

export function isInMustersOwn(name: string): boolean {
  return name.split("/").some(isMustersOwn);
}

/** `decode` turns the pod's byte strings into the caller's own paths. */
export function matchOf(
  { kind, isFolder, target, pattern, size, inode, modifiedAt, changedAt, ...place }: ListedEntry,
  decode = (text: string): string => text,
): Match {
  const path = decode(place.path);
  const content = isFolder ? `${inode}` : `${inode} ${size} ${modifiedAt}`;
  return {
    path,
    name: nameOf(path),
    kind,
    target: kind === "link" ? nameOf(decode(target ?? "")) : undefined,
    patterns: pattern === undefined ? [] : [pattern],
    size: Number(size),
    content,
    version: `${content} ${normalizePath(path.startsWith("/") ? path : `${decode(place.folder)}/${path}`)}`,
    stamp: `${size} ${modifiedAt}`,
    changedAt: Number(changedAt) * 1000,
  };
}

/** Keeps one entry for each name. Where one pattern names a link and another holds it, its content is taken. */
function withoutRepeats(entries: Match[]): Match[] {
  const byName = new Map<string, Match>();
  for (const entry of entries) {
    const earlier = byName.get(entry.name);
    const patterns = [...new Set([...(earlier?.patterns ?? []), ...entry.patterns])];
    byName.set(entry.name, { ...(!earlier || earlier.kind === "link" ? entry : earlier), patterns });
  }
  return [...byName.values()];
}

/**
 * Makes a test of whether a file is still as an `earlier` entry describes it. A change of its inode alone, as by chmod,
 * does not count, unless another file has the same stamp and so may have been copied over it with `cp -p`.
 */
function unchangedSince(earlier: Match[]): (entry: Match) => boolean {
  const byVersion = new Map(earlier.map((entry) => [entry.version, entry]));
  const oneWithStamp = new Map(earlier.map(({ stamp, content }) => [stamp, content]));
  const twins = earlier.filter(
    ({ kind, stamp, content }) => kind === "file" && oneWithStamp.get(stamp) !== content,
  );
  const sharedStamps = new Set(twins.map(({ stamp }) => stamp));
  return ({ version, stamp, changedAt }) => {
    const before = byVersion.get(version);
    return !!before && (before.changedAt === changedAt || !sharedStamps.has(stamp));
  };
}

/**
 * Divides the matches into the results, and the files that are still as one of the `earlier` entries describes them.
 * What a new link points to is a result too, so that the link works.
 */
export function chooseResults(matches: Match[], earlier: Match[]): { results: Match[]; unchanged: Match[] } {
  const isUnchanged = unchangedSince(earlier);
  const entries = withoutRepeats(matches);
  const targets = new Set(entries.flatMap((entry) => (isUnchanged(entry) ? [] : (entry.target ?? []))));
  const isResult = (entry: Match): boolean =>
    !isUnchanged(entry) || [entry.name, ...ancestorsOf(entry.name), "."].some((each) => targets.has(each));
  return {
    results: entries.filter(isResult),
    unchanged: entries.filter((entry) => entry.kind !== "folder" && !isResult(entry)),
  };
}
