import { type Entry, haveSameContent, removed } from "../../protocol/tree.ts";
import type { Change } from "../decide/ledger.ts";
import { stampOf } from "../files/scan.ts";
import { digestOf } from "../files/send.ts";
import { parentOf, typeAt, typeOf } from "../system/files.ts";
import { errno, type FileStatus, host, isSystemError, orNothing } from "../system/host.ts";
import type { Scope } from "./messages.ts";
import { sharedFilesBeingWritten, statusOf, survey } from "./survey.ts";

/** What was seen at a path. A file that was there before the work has no `entry`, since it has not been read. */
interface Sighting {
  stamp: string;
  entry?: Entry;
  /** Set if the file was so new that another write may have left its stamp as it was. */
  isFresh?: boolean;
}

/** The kernel stamps files by a coarse clock, whose ticks are shorter than this. */
const tickMs = 20;

const absent: Sighting = { stamp: "", entry: removed };

function stampAndMode(status: FileStatus | undefined): string {
  return status ? `${status.mode} ${stampOf(status)}` : absent.stamp;
}

function sightingOf(status: FileStatus | undefined, entry: Entry): Sighting {
  const isFresh = entry.kind === "file" && Math.abs(Date.now() - Number(status?.modifiedAt) * 1000) < tickMs;
  return { stamp: stampAndMode(status), entry, isFresh };
}

/** Whether two stamps differ only in the mode and in the time of the inode's last change, which are first and last. */
function isSameData(first: string, second: string): boolean {
  const dataOf = (stamp: string): string => stamp.split(" ").slice(1, 4).join();
  return dataOf(first) === dataOf(second);
}

/** This pod's working directory. It knows what each path held when it was last settled, and so what has changed since. */
export class SharedFolder {
  readonly root: string;
  /** The paths that have changed since the folder was first seen. */
  readonly touched = new Set<string>();
  readonly #settled = new Map<string, Sighting>();
  /** What the last look has found at the paths that have changed. */
  #changed = new Map<string, Sighting>();
  /** The files that were open for writing before the work, such as the log of a server that a hook has started. */
  readonly #own: Set<string>;

  constructor(private readonly scope: Scope) {
    this.root = scope.root;
    this.#own = sharedFilesBeingWritten(scope.root);
    for (const [path, status] of this.#survey()) this.#settled.set(path, { stamp: stampAndMode(status) });
  }

  /** The changes that are not settled. A file that cannot be read is left out. */
  look(): Change[] {
    const found = this.#survey();
    const changed = new Map<string, Sighting>();
    for (const [path, status] of found) {
      const before = this.#settled.get(path);
      const isStampSame = before?.stamp === stampAndMode(status);
      const sighting = isStampSame && !before.isFresh ? undefined : this.#read(path, status);
      if (!sighting) continue;
      if (isStampSame && haveSameContent(before.entry, sighting.entry)) this.#settled.set(path, sighting);
      else changed.set(path, sighting);
    }
    for (const path of this.#settled.keys())
      if (!found.has(path) && !this.#isHidden(path)) changed.set(path, absent);
    this.#changed = changed;
    return Array.from(changed, ([path, { stamp, entry }]) => {
      const before = this.#settled.get(path) ?? absent;
      const keepsContent = before.entry
        ? haveSameContent(before.entry, entry)
        : isSameData(before.stamp, stamp);
      return { path, entry: entry!, keepsContent };
    });
  }

  /** Takes a change of the last look as dealt with. */
  settle(path: string): void {
    const sighting = this.#changed.get(path);
    if (sighting) this.#settleAs(path, sighting);
  }

  /** Takes all that the folder holds now as settled, without reading any file. */
  settleAll(): void {
    const found = this.#survey();
    for (const path of new Set([...found.keys(), ...this.#settled.keys()])) {
      const stamp = stampAndMode(found.get(path));
      if (stamp !== this.#settled.get(path)?.stamp) this.#settleAs(path, { stamp });
    }
    this.#changed.clear();
  }

  /** Takes what is at a path now as settled. `entry` describes it, if the caller knows that. */
  settleNow(path: string, entry?: Entry): void {
    const status = this.statusAt(path);
    this.#settleAs(path, entry ? sightingOf(status, entry) : { stamp: stampAndMode(status) });
  }

  hasChanged(path: string): boolean {
    return stampAndMode(this.statusAt(path)) !== (this.#settled.get(path) ?? absent).stamp;
  }

  /** Has the next look report a path as changed, whatever it holds. */
  unsettle(path: string): void {
    this.#settled.set(path, { stamp: "unknown" });
  }

  /** What is at a path now. It is unset if that cannot be read. */
  entryAt(path: string): Entry | undefined {
    const status = this.statusAt(path);
    return status ? this.#read(path, status)?.entry : removed;
  }

  /** What the latest look has found at a path, or else what was settled there. */
  lastSeenAt(path: string): Entry | undefined {
    return (this.#changed.get(path) ?? this.#settled.get(path))?.entry;
  }

  isAsLastSeen(path: string): boolean {
    return stampAndMode(this.statusAt(path)) === (this.#changed.get(path) ?? this.#settled.get(path))?.stamp;
  }

  /** A path that leads through a link has nothing, so that no change ever reaches outside the folder. */
  statusAt(path: string): FileStatus | undefined {
    const whole = `${this.root}/${path}`;
    const isDirect =
      !path.includes("/") || orNothing(() => host.realpath(parentOf(whole))) === parentOf(whole);
    return isDirect ? statusOf(whole) : undefined;
  }

  #settleAs(path: string, sighting: Sighting): void {
    if (sighting.stamp === absent.stamp) this.#settled.delete(path);
    else this.#settled.set(path, sighting);
    this.#changed.delete(path);
    this.touched.add(path);
  }

  #survey(): Map<string, FileStatus> {
    const found = survey(this.scope);
    for (const path of this.#own) found.delete(path);
    return found;
  }

  /** Whether a path that the survey has missed may still exist, in a folder that can no longer be read. */
  #isHidden(path: string): boolean {
    try {
      host.stat(`${this.root}/${path}`, true);
    } catch (error) {
      return isSystemError(error, errno.EACCES);
    }
    const parent = parentOf(`${this.root}/${path}`);
    return typeAt(parent, true) === "folder" && !host.access(parent, 4);
  }

  /** A file is read only if its stamp is new. */
  #read(path: string, status: FileStatus): Sighting | undefined {
    const stamp = stampAndMode(status);
    const known = [this.#changed.get(path), this.#settled.get(path)].find((each) => each?.stamp === stamp);
    if (known?.entry && !known.isFresh) return known;
    const entry = readEntry(`${this.root}/${path}`, status);
    return entry && sightingOf(status, entry);
  }
}

function readEntry(path: string, status: FileStatus): Entry | undefined {
  const { size, mode, modifiedAt } = status;
  const type = typeOf(status);
  if (type === "folder") return { kind: "folder", mode: mode & 0o7777 };
  if (type === "link") return orNothing(() => ({ kind: "link", target: host.readlink(path) }));
  const digest = type === "file" ? digestOf(path, size) : undefined;
  return digest
    ? { kind: "file", digest, size, mode: mode & 0o777, modifiedAt: Number(modifiedAt) }
    : undefined;
}
