import { type Entry, type FileEntry, removed } from "../../protocol/tree.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import type { Container } from "../container.ts";
import { stampOf } from "../files/scan.ts";
import { digestOf } from "../files/send.ts";
import { resolvePath, typeOf, withFile } from "../system/files.ts";
import { type FileStatus, host, isSystemError, orNothing } from "../system/host.ts";
import { sleep } from "../system/loop.ts";
import { filesBeingWritten } from "../system/open-files.ts";
import { cutShortTest, interruptionTest } from "./cut-short.ts";
import type { Inventory } from "./inventory.ts";

/** The kernel stamps files by a coarse clock, so a second write within this time may leave a file's times as they were. */
const stampMs = 10;

export interface Reading {
  entry: Entry;
  stamp: string;
}

/**
 * Reads files that the work may be changing, and sends their content. It keeps a reading only if the file really held
 * those bytes, and the start of a file that is being written never takes the place of a whole one.
 */
export class Snapshot {
  /** By each path as the inventory has it. */
  readonly readings = new Map<string, Reading>();
  /** Why some paths have no reading. */
  readonly problems = new Map<string, string>();

  constructor(
    private readonly inventory: Inventory,
    private readonly root: string,
    private readonly container: Container,
  ) {}

  /** With `isFinal`, no later snapshot will follow. */
  async read(paths: Map<string, FileStatus | undefined>, isFinal: boolean): Promise<void> {
    await sleep(stampMs);
    const digests = new Map<string, string>();
    for (const [path, status] of paths) {
      try {
        const entry = status ? this.#entryOf(path, status) : removed;
        const stamp = status ? stampOf(status) : "";
        if (entry) this.readings.set(path, { entry, stamp });
        if (entry?.kind === "file") digests.set(stamp, entry.digest);
      } catch (error) {
        if (!isSystemError(error)) throw error;
        if (this.#stampAt(path)) this.problems.set(path, error.message);
      }
    }
    const [open, { glimpses }] = [filesBeingWritten(), this.inventory];
    // The agent notes a file before it kills its writer. Read in this order, such a file is either still open or noted.
    const [isCutShort, wasInterrupted] = [cutShortTest(this.container), interruptionTest(this.container)];
    this.inventory.glimpses = new Map();
    for (const [path, entry, stamp] of this.#newFiles()) {
      // A digest of a file that has changed meanwhile may be of bytes that it never held together.
      if (this.#stampAt(path) !== stamp) digests.delete(stamp);
      const absolute = resolvePath(this.root, path);
      const known = this.inventory.known.get(path);
      if (open.has(absolute) || !digests.has(stamp) || isCutShort(absolute, known))
        this.#takeAsOpen(path, entry, isFinal ? entry : glimpses.get(path), open.get(absolute) === "log");
      // What a stop has cut short is no good copy, so the next attempt's may replace it in turn.
      else if (wasInterrupted(absolute) && known?.stamp !== stamp) entry.isOpen = true;
    }
    this.inventory.digests = digests;
  }

  /** Sends the content that the workspace lacks. A file is dropped if it no longer starts with what its digest stands for. */
  async send(workspace: WorkspaceClient): Promise<void> {
    const files = [...this.readings].flatMap(([path, { entry }]) =>
      entry.kind === "file" ? [{ ...entry, path }] : [],
    );
    const missing = await workspace.missing(files);
    const doubted = new Set<string>();
    await workspace.put(missing, ({ path, digest }, offset, size) => {
      const bytes = orNothing(() =>
        withFile(host.open(resolvePath(this.root, path), "rn"), (file) => host.read(file, size, offset)),
      );
      if (bytes?.length === size) return bytes;
      doubted.add(digest);
      return new Uint8Array(size);
    });
    for (const { path, digest, size } of missing)
      if (
        this.#stampAt(path) !== this.readings.get(path)!.stamp &&
        digestOf(resolvePath(this.root, path), size) !== digest
      )
        doubted.add(digest);
    for (const { path, digest } of files) if (doubted.has(digest)) this.#drop(path);
  }

  #stampAt(path: string): string | undefined {
    return orNothing(() => stampOf(host.stat(resolvePath(this.root, path), true)));
  }

  #entryOf(path: string, status: FileStatus): Entry | undefined {
    const [absolute, type, stamp] = [resolvePath(this.root, path), typeOf(status), stampOf(status)];
    const [mode, known] = [status.mode & 0o777, this.inventory.known.get(path)];
    if (type === "folder") return { kind: "folder", mode };
    if (type === "link") return { kind: "link", target: host.readlink(absolute) };
    if (type !== "file") return undefined;
    // This throws the reason if the file cannot be read.
    host.close(host.open(absolute, "rn"));
    const stored = known?.stamp === stamp && known.entry.kind === "file" ? known.entry.digest : undefined;
    const digest = stored ?? this.inventory.digests.get(stamp) ?? digestOf(absolute, status.size);
    return digest
      ? { kind: "file", digest, size: status.size, mode, modifiedAt: Number(status.modifiedAt) }
      : undefined;
  }

  #newFiles(): [string, FileEntry, string][] {
    return [...this.readings].flatMap(([path, { entry, stamp }]): [string, FileEntry, string][] =>
      entry.kind === "file" ? [[path, entry, stamp]] : [],
    );
  }

  /**
   * A log, which only grows, can be stored as far as it goes. A checkpoint that is being written must wait. A new file
   * counts as a log only if it still begins as it did at an earlier `glimpse`.
   */
  #takeAsOpen(path: string, entry: FileEntry, glimpse: FileEntry | undefined, isAppended: boolean): void {
    const startsWith = ({ digest, size }: FileEntry): boolean =>
      size <= entry.size && digestOf(resolvePath(this.root, path), size) === digest;
    const earlier = this.inventory.known.get(path)?.entry;
    const isTrue = this.#stampAt(path) === this.readings.get(path)!.stamp || startsWith(entry);
    if (earlier?.kind !== "file") this.inventory.glimpses.set(path, entry);
    const isLog =
      earlier?.kind === "file" ? earlier.isOpen || startsWith(earlier) : glimpse && startsWith(glimpse);
    if (isTrue && (isLog || isAppended)) entry.isOpen = true;
    else this.#drop(path);
  }

  #drop(path: string): void {
    this.readings.delete(path);
    // A temporary file may go at any time, and nothing is lost with it.
    if (this.#stampAt(path)) this.problems.set(path, "it was being written");
  }
}
