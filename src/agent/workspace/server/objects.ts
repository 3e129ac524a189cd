import { joinBytes } from "../../../protocol/bytes.ts";
import { filesOf, type TreeList } from "../../../protocol/tree.ts";
import { type ArgumentOf, WorkspaceError } from "../../../protocol/workspace/calls.ts";
import { exists, namesIn, removeTree, withFile, writeAll } from "../../system/files.ts";
import { host, orNothing } from "../../system/host.ts";
import type { Disk } from "./disk.ts";

function objectName(digest: string): string {
  if (!/^[0-9a-f]{64}$/.test(digest)) throw new WorkspaceError("failed", "a digest is malformed");
  return `objects/${digest.slice(0, 2)}/${digest}`;
}

export function digestsOf(tree: TreeList): string[] {
  return filesOf(tree).map(([, { digest }]) => digest);
}

/** Removes the content that is not among these digests. */
export function removeOtherObjects(disk: Disk, kept: Set<string>): void {
  for (const folder of namesIn(disk.path("objects")))
    for (const digest of namesIn(disk.path(`objects/${folder}`)))
      if (!kept.has(digest)) removeTree(disk.path(`objects/${folder}/${digest}`));
}

/** One connection's reads and writes of content. */
export class Objects {
  /** The content that the caller has been told of, which therefore stays for as long as it is connected. */
  readonly pinned = new Set<string>();
  /** The files that it has sent whole, by digest. */
  readonly #drafts = new Map<string, string>();
  #unfinished: { path: string; file: number } | undefined;
  /** Set once a write has failed. The pieces that were already on their way must not become a file. */
  #failure: unknown;

  constructor(private readonly disk: Disk) {}

  has(digest: string): boolean {
    return exists(this.disk.path(objectName(digest)));
  }

  pin(digests: string[]): void {
    for (const digest of digests) this.pinned.add(digest);
  }

  write(pieces: ArgumentOf<"write">, bytes: Uint8Array): void {
    if (this.#failure) throw this.#failure as Error;
    let at = 0;
    try {
      for (const [digest, size, isLast] of pieces) {
        const path = this.#unfinished?.path ?? this.disk.newDraft();
        const { file } = (this.#unfinished ??= { path, file: host.open(path, "wcx", 0o644) });
        writeAll(file, bytes.subarray(at, (at += size)));
        if (!isLast) continue;
        this.#unfinished = undefined;
        this.#drafts.set(digest, path);
        host.close(file);
      }
    } catch (error) {
      this.#failure = error;
      this.discard();
      throw error;
    }
  }

  read(pieces: ArgumentOf<"read">): Uint8Array {
    return joinBytes(
      pieces.map(([digest, offset, size]) => {
        const path = this.disk.path(objectName(digest));
        const bytes = orNothing(() =>
          withFile(host.open(path, "r"), (file) => host.read(file, size, offset)),
        );
        if (bytes?.length !== size)
          throw new WorkspaceError("lost", "the content of a file is missing from its disk");
        return bytes;
      }),
    );
  }

  /** The drafts that these trees need, for `Disk.commit`. It throws if any of their content is nowhere. */
  draftsFor(...trees: TreeList[]): [name: string, draft: string][] {
    return [...new Set(trees.flatMap(digestsOf))].flatMap((digest) => {
      const draft = this.#drafts.get(digest);
      if (!draft && !this.has(digest))
        throw new WorkspaceError("failed", "the content of a file was not sent");
      return draft && !this.has(digest) ? [[objectName(digest), draft] as [string, string]] : [];
    });
  }

  /** Removes what was sent and has not been committed. */
  discard(): void {
    const { path, file } = this.#unfinished ?? {};
    if (file !== undefined) orNothing(() => host.close(file));
    for (const draft of [...this.#drafts.values(), ...(path ? [path] : [])])
      orNothing(() => host.remove(draft));
    this.#drafts.clear();
    this.#unfinished = undefined;
  }
}
