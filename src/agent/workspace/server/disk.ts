import { textOf } from "../../../protocol/bytes.ts";
import { WorkspaceError } from "../../../protocol/workspace/calls.ts";
import {
  exists,
  makeFolders,
  parentOf,
  readBytes,
  readText,
  removeTree,
  writeFile,
} from "../../system/files.ts";
import { host } from "../../system/host.ts";

/**
 * The folder in which a workspace keeps everything. Users' results live here, so a later version must read this layout.
 *
 *   format                        the number of the layout
 *   objects/<2 digits>/<digest>   the content of each file
 *   head                          the files that a new run starts with
 *   fetched                       for the paths that runs of a shared folder wrote in turn, the versions up to the last that was downloaded
 *   runs/<uid>/                   `runs.ts` describes these
 *   incoming/                     what is not yet whole. It is emptied at the start
 */

const format = "1";

export class Disk {
  #drafts = 0;

  constructor(private readonly root: string) {
    const found = readText(this.path("format"))?.trim();
    if (found && found !== format)
      throw new WorkspaceError("failed", `a newer version of Muster has written it, in the format ${found}`);
    removeTree(this.path("incoming"));
    makeFolders(this.path("incoming"));
    if (!found) writeFile(this.path("format"), `${format}\n`);
  }

  path(name: string): string {
    return `${this.root}/${name}`;
  }

  /** A path at which nothing is, for a file that `commit` will move into place. */
  newDraft(): string {
    return this.path(`incoming/${++this.#drafts}`);
  }

  /** A record's JSON, if there is such a record. One that cannot be read throws, and never counts as missing. */
  text(name: string): string | undefined {
    return exists(this.path(name)) ? textOf(readBytes(this.path(name))) : undefined;
  }

  read<T>(name: string): T | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : (JSON.parse(text) as T);
  }

  /**
   * Stores drafts and then records, each under its name. All are on the disk before any gets its name, so after a power
   * cut no name stands for a part of a file, and no record for content that is missing.
   */
  commit(records: Record<string, unknown>, drafts: [name: string, draft: string][] = []): void {
    const written = Object.keys(records).map((name): [string, string] => [name, this.newDraft()]);
    const moves = [...drafts, ...written];
    try {
      for (const [name, draft] of written) writeFile(draft, JSON.stringify(records[name]));
      for (const folder of new Set(moves.map(([name]) => parentOf(name)))) makeFolders(this.path(folder));
      this.sync();
      for (const [name, draft] of moves) host.rename(draft, this.path(name));
      this.sync();
    } finally {
      for (const [, draft] of written) removeTree(draft);
    }
  }

  sync(): void {
    host.syncFileSystem(this.root);
  }

  get freeBytes(): number {
    return host.freeBytes(this.root);
  }
}
