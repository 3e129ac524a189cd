import { posix } from "node:path";
import type { ListedEntry, ListingMessage, ListingPart } from "../../../protocol/files.ts";
import { isMustersOwn } from "../../../protocol/tree.ts";
import { shown } from "../../../terminal/names.ts";
import { fromPodText } from "./raw-names.ts";

/** Reads a pod's description of its files, and chooses those to download. */

export interface Entry {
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

export interface Listing {
  /** What the patterns match now. */
  matches: Entry[];
  /** What was uploaded, as it arrived. */
  uploaded: Entry[];
  /** What the job's patterns matched when this pod started. */
  before: Entry[];
  /** What the pod could not look into. */
  problems: string[];
}

function nameOf(path: string): string {
  return posix.join(".", path).replace(/\/$/, "");
}

function isInMustersOwn(name: string): boolean {
  return name.split("/").some(isMustersOwn);
}

function entryOf({
  kind,
  isFolder,
  target,
  pattern,
  size,
  inode,
  modifiedAt,
  changedAt,
  ...place
}: ListedEntry): Entry {
  const path = fromPodText(place.path);
  const content = isFolder ? `${inode}` : `${inode} ${size} ${modifiedAt}`;
  return {
    path,
    name: nameOf(path),
    kind,
    target: kind === "link" ? nameOf(fromPodText(target ?? "")) : undefined,
    patterns: pattern === undefined ? [] : [pattern],
    size: Number(size),
    content,
    version: `${content} ${posix.resolve(fromPodText(place.folder), path)}`,
    stamp: `${size} ${modifiedAt}`,
    changedAt: Number(changedAt) * 1000,
  };
}

export async function readListing(messages: AsyncIterable<ListingMessage>): Promise<Listing> {
  const listing: Listing = { matches: [], uploaded: [], before: [], problems: [] };
  let part: ListingPart = "matches";
  for await (const message of messages) {
    if (message.type === "part") part = message.part;
    else if (message.type === "problem") {
      const name = nameOf(fromPodText(message.path));
      if (!isInMustersOwn(name)) listing.problems.push(`cannot read ${shown(name)}: ${message.message}`);
    } else {
      const entry = entryOf(message);
      if (!isInMustersOwn(entry.name)) listing[part].push(entry);
    }
  }
  return listing;
}

/** A name and those of the folders above it. */
function withAncestors(name: string): string[] {
  const parent = posix.dirname(name);
  return parent === name ? [name] : [name, ...withAncestors(parent)];
}

/** Keeps one entry for each name. Where one pattern names a link and another holds it, its content is taken. */
function withoutRepeats(entries: Entry[]): Entry[] {
  const byName = new Map<string, Entry>();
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
function unchangedSince(earlier: Entry[]): (entry: Entry) => boolean {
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
export function chooseResults(matches: Entry[], earlier: Entry[]): { results: Entry[]; unchanged: Entry[] } {
  const isUnchanged = unchangedSince(earlier);
  const entries = withoutRepeats(matches);
  const targets = new Set(entries.flatMap((entry) => (isUnchanged(entry) ? [] : (entry.target ?? []))));
  const isResult = (entry: Entry): boolean =>
    !isUnchanged(entry) || withAncestors(entry.name).some((each) => targets.has(each));
  return {
    results: entries.filter(isResult),
    unchanged: entries.filter((entry) => entry.kind !== "folder" && !isResult(entry)),
  };
}
