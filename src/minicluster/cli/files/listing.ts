import { constants } from "node:fs";
import { posix } from "node:path";
import { pathFrom } from "./raw-names.ts";
import { isMustersOwn } from "./staging.ts";

/** Reads a pod's description of its files, and chooses those to download. `pod/files/listing.sh` has the format. */

export interface Entry {
  /** The path by which the pod knows it. */
  path: string;
  /** Its path below the local folder. */
  name: string;
  /** A `missing` or `astray` entry is a link that cannot be followed. */
  kind: "file" | "folder" | "link" | "missing" | "astray" | "other";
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
}

const statRecord = /^([0-9a-f]+) (\d+) (\S+) (\S+) (\d+) (.*)$/s;

function nameOf(path: string): string {
  return posix.join(".", path).replace(/\/$/, "");
}

function entryOf(record: string, folder: string, patterns: number[]): Entry | undefined {
  const [, mode = "", size, mtime, ctime, inode, path] = statRecord.exec(record) ?? [];
  if (path === undefined) return undefined;
  const type = parseInt(mode, 16) & constants.S_IFMT;
  const kind = type === constants.S_IFDIR ? "folder" : type === constants.S_IFREG ? "file" : "other";
  const content = kind === "folder" ? `${inode}` : `${inode} ${size} ${mtime}`;
  return {
    path,
    name: nameOf(path),
    kind,
    patterns,
    size: Number(size),
    content,
    version: `${content} ${posix.resolve(folder, path)}`,
    stamp: `${size} ${mtime}`,
    changedAt: Number(ctime) * 1000,
  };
}

/** Reads the records of one part of a listing. A link's own record comes before the one with its figures. */
function entriesOf(records: string[]): Entry[] {
  const entries: Entry[] = [];
  const links = new Map<string, Partial<Entry>>();
  let [folder, patterns] = ["/", [] as number[]];
  for (const [at, record] of records.entries()) {
    const [, word, text = ""] = /^(\S*) (.*)$/s.exec(record) ?? [];
    const entry = entryOf(record, folder, patterns);
    if (entry) {
      entries.push({ ...entry, ...links.get(entry.path) });
      links.delete(entry.path);
    } else if (word === "folder") folder = text;
    else if (word === "pattern") patterns = [Number(text)];
    else if (word === "link")
      links.set(text, { kind: word, target: nameOf(records[at + 1]!.slice("to ".length)) });
    else if (word === "missing" || word === "astray") links.set(text, { kind: word });
  }
  return entries.filter(({ name }) => !name.split("/").some(isMustersOwn));
}

export function parseListing(bytes: Buffer): Listing {
  const records = bytes
    .toString("latin1")
    .split("\0")
    .map((record) => pathFrom(Buffer.from(record, "latin1")));
  const [uploadedAt, beforeAt] = [records.indexOf("uploaded"), records.indexOf("before")];
  return {
    matches: entriesOf(records.slice(0, uploadedAt)),
    uploaded: entriesOf(records.slice(uploadedAt, beforeAt)),
    before: entriesOf(records.slice(beforeAt)),
  };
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
