import { ancestorsOf, type Entry, type FileEntry, haveSameContent } from "../../protocol/tree.ts";
import { type Change, showPath } from "../decide/ledger.ts";
import { setTime } from "../files/staging.ts";
import { randomName } from "../files/store.ts";
import { isWritable, parentOf, typeAt, typeOf, writeAll } from "../system/files.ts";
import { errno, host, isSystemError, orNothing } from "../system/host.ts";
import { now } from "../system/loop.ts";
import type { Channel } from "./channel.ts";
import type { SharedFolder } from "./folder.ts";
import { sharedFilesBeingWritten } from "./survey.ts";

/** Makes another pod's changes in this pod's folder. */

/** This pod's disk has failed, or is full. */
export class DiskFailure extends Error {}

const [EPERM, ENOSPC, EROFS, EDQUOT] = [1, 28, 30, 122];
/** Finding the open files takes too long to do for each change. */
const openFilesMs = 50;

/** Makes calls that change a folder's content. A folder that its owner has made read-only is opened for that time. */
function changing<T>(folder: string, calls: () => T): T {
  const mode = isWritable(folder) ? undefined : orNothing(() => host.stat(folder).mode & 0o7777);
  if (mode === undefined) return calls();
  host.chmod(folder, mode | 0o700);
  try {
    return calls();
  } finally {
    host.chmod(folder, mode);
  }
}

/** Removals come first, from the bottom up, and then the rest from the top down. */
function inOrder(changes: Change[]): Change[] {
  const sorted = changes.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  const isRemoval = ({ entry }: Change): boolean => entry.kind === "removed";
  return [...sorted.filter(isRemoval).reverse(), ...sorted.filter((change) => !isRemoval(change))];
}

export class Placement {
  /** The paths whose changes have been made, or were there already. */
  readonly made = new Set<string>();
  /** The paths that this pod has changed too, or has open for writing. They are left as they are. */
  readonly busy = new Set<string>();
  /** The paths that this pod may not write, each with the system's message. */
  readonly denied = new Map<string, string>();
  #open = { paths: new Set<string>(), at: -Infinity };

  constructor(
    private readonly folder: SharedFolder,
    private readonly channel: Channel,
  ) {}

  /** Makes the changes, and asks the other sharer for the content that this pod lacks. */
  async run(changes: Change[]): Promise<this> {
    const wanted: [string, FileEntry][] = [];
    for (const { path, entry } of inOrder(changes)) {
      this.#attempt(path, () => {
        if (this.#hasContent(path, entry)) this.#adopt(path, entry);
        else if (!this.#mayReplace(path, entry)) this.busy.add(path);
        else if (entry.kind === "file") wanted.push([path, entry]);
        else this.#make(path, entry);
      });
    }
    const paths = wanted.map(([path]) => path);
    if (paths.length > 0) await this.channel.send({ type: "want" }, paths);
    for (const [path, entry] of wanted) await this.#receive(path, entry);
    return this;
  }

  #attempt<T>(path: string, calls: () => T): T | undefined {
    try {
      return calls();
    } catch (error) {
      if (!isSystemError(error)) throw error;
      const message = `${showPath(path)}: ${error.message}`;
      const advice = isSystemError(error, ENOSPC, EDQUOT) ? "; ask for more disk, as with --disk" : "";
      if (isSystemError(error, EPERM, errno.EACCES, EROFS)) this.denied.set(path, message);
      // The work has changed the path, or a folder above it, at this very moment.
      else if (isSystemError(error, errno.ENOENT, errno.EEXIST, errno.ENOTDIR)) this.busy.add(path);
      else throw new DiskFailure(`it cannot write ${message}${advice}`);
      return undefined;
    }
  }

  #hasContent(path: string, entry: Entry): boolean {
    const status = this.folder.statusAt(path);
    if (!status || entry.kind === "removed") return !status && entry.kind === "removed";
    if (typeOf(status) !== entry.kind || (entry.kind === "file" && entry.size !== status.size)) return false;
    if (entry.kind === "folder") return true;
    // Reading a file takes time, in which the work may write to it.
    const isSame = haveSameContent(this.folder.entryAt(path), entry);
    return isSame && this.folder.statusAt(path)?.changedAt === status.changedAt;
  }

  /** Takes a path that has the right content already. If this pod has changed it too, it keeps its own mode and time. */
  #adopt(path: string, entry: Entry): void {
    const { folder } = this;
    const whole = `${folder.root}/${path}`;
    const isMine = folder.hasChanged(path);
    // The file may belong to another user.
    if (!isMine && "mode" in entry) orNothing(() => host.chmod(whole, entry.mode));
    if (!isMine && entry.kind === "file") orNothing(() => setTime(whole, entry.modifiedAt));
    folder.settleNow(path, entry);
    this.made.add(path);
  }

  /** Whether the path is as it was last settled, and nothing is in the way of the entry. */
  #mayReplace(path: string, entry: Entry): boolean {
    const { folder } = this;
    if (folder.hasChanged(path)) return false;
    const status = folder.statusAt(path);
    if (!status)
      return ancestorsOf(path).every(
        (each) => (typeAt(`${folder.root}/${each}`, true) ?? "folder") === "folder",
      );
    if (typeOf(status) === "folder")
      return entry.kind === "removed" || host.readdir(`${folder.root}/${path}`).length === 0;
    if (now() > this.#open.at + openFilesMs)
      this.#open = { paths: sharedFilesBeingWritten(folder.root), at: now() };
    return !this.#open.paths.has(path);
  }

  /** Makes a change in the folder that holds a path. It first makes that folder again, if this pod has removed it. */
  #beside<T>(path: string, calls: (whole: string) => T): T {
    const { root } = this.folder;
    const parent = parentOf(`${root}/${path}`);
    if (parent !== root && !typeAt(parent)) this.#beside(parentOf(path), (whole) => host.mkdir(whole, 0o777));
    return changing(parent, () => calls(`${root}/${path}`));
  }

  #make(path: string, entry: Exclude<Entry, FileEntry>): void {
    this.#beside(path, (whole) => {
      const present = typeAt(whole, true);
      // A folder stays for as long as it holds something of this pod's own.
      if (present === "folder" && host.readdir(whole).length > 0) return this.folder.settleNow(path);
      if (present) host.remove(whole);
      if (entry.kind === "link") host.symlink(entry.target, whole);
      if (entry.kind === "folder") {
        host.mkdir(whole, 0o700);
        host.chmod(whole, entry.mode);
      }
      this.folder.settleNow(path, entry);
    });
    this.made.add(path);
  }

  /** A file is written under another name first, so that it appears whole. */
  async #receive(path: string, entry: FileEntry): Promise<void> {
    const draft = `${parentOf(`${this.folder.root}/${path}`)}/.muster-partial-${randomName()}`;
    const file = this.#attempt(path, () => this.#beside(path, () => host.open(draft, "wcx", 0o600)));
    let isWhole = file !== undefined;
    try {
      for (;;) {
        const message = await this.channel.receive<"piece" | "file-end">();
        if (message.type === "file-end") isWhole &&= message.isWhole;
        if (message.type === "file-end") break;
        isWhole &&= !!this.#attempt(path, () => writeAll(file!, message.bytes) ?? true);
      }
      if (isWhole) this.#attempt(path, () => this.#place(draft, path, entry));
    } finally {
      if (file !== undefined) host.close(file);
      if (!this.made.has(path)) orNothing(() => changing(parentOf(draft), () => host.remove(draft)));
    }
  }

  #place(draft: string, path: string, entry: FileEntry): void {
    if (!this.#mayReplace(path, entry)) return void this.busy.add(path);
    host.chmod(draft, entry.mode);
    setTime(draft, entry.modifiedAt);
    this.#beside(path, (whole) => {
      if (typeAt(whole, true) === "folder") host.remove(whole);
      host.rename(draft, whole);
    });
    this.folder.settleNow(path, entry);
    this.made.add(path);
  }
}
