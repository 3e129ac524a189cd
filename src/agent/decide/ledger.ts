import { type Entry, haveSameContent } from "../../protocol/tree.ts";

/**
 * The ledger is the lead's record of the working directory that the steps of a launcher script share. It decides what a
 * worker must be given before a step, and which of the workers' changes the lead takes after one.
 */

export interface Change {
  path: string;
  entry: Entry;
  /** Set if only the mode or the time has changed. Such a change gives way to any other, and never clashes. */
  keepsContent?: boolean;
}

/** Pods that have changed one path to different content. The lead is rank 0. */
export interface Clash {
  path: string;
  ranks: number[];
}

/** A change that the lead can take. Every one of `ranks` has made it, and the first sends the content. */
export interface Agreement {
  change: Change;
  ranks: number[];
}

export interface Ruling {
  agreements: Agreement[];
  clashes: Clash[];
  /** By rank: the paths whose changes have given way, so that the lead's version will replace them. */
  overruled: Map<number, string[]>;
}

/** The latest change to a path in the lead. Versions count all changes, so a later change has a higher one. */
interface Item {
  entry: Entry;
  version: number;
  /** The version that gave the path its content, and the rank that made it. */
  contentVersion: number;
  author: number;
}

/** A worker has every path as it was at version `upTo`, except that it has these paths at other versions. */
interface Progress {
  upTo: number;
  exceptions: Map<string, number>;
}

interface Offer {
  rank: number;
  change: Change;
}

export function addTo<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  if (!lists.get(key)?.push(value)) lists.set(key, [value]);
}

export class Ledger {
  readonly #items = new Map<string, Item>();
  readonly #workers = new Map<number, Progress>();
  #version = 0;

  /** Whether the path has changed in the lead since the work began. */
  has(path: string): boolean {
    return this.#items.has(path);
  }

  /** Begins with a worker that is not known to have any change. */
  admit(rank: number): void {
    this.#workers.set(rank, { upTo: 0, exceptions: new Map() });
  }

  /** Notes a change that the lead's folder now has. `ranks` are the workers that made it, if the lead did not. */
  record({ path, entry, keepsContent }: Change, ranks: number[] = []): void {
    const earlier = this.#items.get(path);
    const version = ++this.#version;
    const isSame = earlier ? haveSameContent(earlier.entry, entry) : keepsContent;
    const origin = isSame
      ? { contentVersion: earlier?.contentVersion ?? 0, author: earlier?.author ?? 0 }
      : { contentVersion: version, author: ranks[0] ?? 0 };
    this.#items.set(path, { entry, version, ...origin });
    for (const rank of ranks) this.#workers.get(rank)!.exceptions.set(path, version);
  }

  /** The changes that a worker lacks. */
  owedTo(rank: number): Change[] {
    const { upTo, exceptions } = this.#workers.get(rank)!;
    const owed: Change[] = [];
    if (upTo === this.#version && exceptions.size === 0) return owed;
    for (const [path, { entry, version }] of this.#items)
      if ((exceptions.get(path) ?? upTo) < version) owed.push({ path, entry });
    return owed;
  }

  /** Notes that a worker has taken all that it was owed, but for the `held` paths, which it is still owed. */
  noteGiven(rank: number, held: string[]): void {
    const exceptions = new Map(held.map((path) => [path, this.#versionIn(rank, path)]));
    this.#workers.set(rank, { upTo: this.#version, exceptions });
  }

  /** Rules on the workers' changes, by rank. The lead's own changes must have been recorded first. */
  rule(changes: Map<number, Change[]>): Ruling {
    const byPath = new Map<string, Offer[]>();
    for (const [rank, list] of [...changes].sort(([a], [b]) => a - b))
      for (const change of list) addTo(byPath, change.path, { rank, change });
    const ruling: Ruling = { agreements: [], clashes: [], overruled: new Map() };
    for (const [path, offers] of byPath) this.#ruleOn(path, offers, ruling);
    return ruling;
  }

  #ruleOn(path: string, all: Offer[], { agreements, clashes, overruled }: Ruling): void {
    const item = this.#items.get(path);
    const isCurrent = ({ rank }: Offer): boolean =>
      this.#versionIn(rank, path) >= (item?.contentVersion ?? 0);
    const rewrites = all.filter(({ change }) => !change.keepsContent);
    const offers = rewrites.length > 0 ? rewrites : all.filter(isCurrent).slice(0, 1);
    const ranks = offers.map(({ rank }) => rank);
    const counted = new Set(ranks);
    for (const { rank } of all) if (!counted.has(rank)) addTo(overruled, rank, path);
    if (offers.length === 0) return;

    const { change } = offers[0]!;
    const areAlike = offers.every((other) => haveSameContent(other.change.entry, change.entry));
    // A worker that had the lead's content has replaced it knowingly, as it would on a shared file system.
    const followsLead = offers.some(isCurrent) || haveSameContent(item!.entry, change.entry);
    if (areAlike && followsLead) agreements.push({ change, ranks });
    else if (offers.some(isCurrent)) clashes.push({ path, ranks });
    else clashes.push({ path, ranks: [...new Set([item!.author, ...ranks])].sort((a, b) => a - b) });
  }

  #versionIn(rank: number, path: string): number {
    const { upTo, exceptions } = this.#workers.get(rank)!;
    return exceptions.get(path) ?? upTo;
  }
}

/** Joins some names, as in `a, b and c`, or `a, b, c and 4 more`. */
export function listSome(names: string[], most = 3): string {
  const shown = names.length > most ? [...names.slice(0, most), `${names.length - most} more`] : names;
  return [shown.slice(0, -1).join(", "), shown.at(-1)].filter(Boolean).join(" and ");
}

/** A path as a message shows it. One with a control character is quoted, so that the message stays one line. */
export function showPath(path: string): string {
  return /[^ -\xff]/.test(path) ? JSON.stringify(path) : path;
}

/** Says why clashes fail the work. `name` is the MiniCluster's. */
export function describeClashes([first, ...others]: Clash[], name: string): string {
  const pods = listSome(first!.ranks.map((rank) => `${name}-${rank}`));
  const more = others.length > 0 ? `, and ${others.length} more of the files clash too` : "";
  return `pods ${pods} changed ${showPath(first!.path)} differently${more}; each pod keeps its version; for pods to write to one file, use a shared claim as the working directory`;
}
