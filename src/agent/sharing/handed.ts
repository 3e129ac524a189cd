import type { ListedEntry } from "../../protocol/files.ts";
import type { Container } from "../container.ts";
import { describe } from "../files/listing.ts";
import { saveListing, uploadedListing } from "../files/store.ts";
import { typeAt } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import type { SharedFolder } from "./folder.ts";

/**
 * The files that a worker has been given, or has handed to the lead. They are the lead's results and not the worker's, so
 * they are listed as uploaded files are. The present directory must be the shared folder.
 */
export class WorkersCopies {
  readonly #entries = new Map<string, ListedEntry>();
  readonly #links = new Set<string>();

  constructor(
    private readonly container: Container,
    private readonly folder: SharedFolder,
  ) {}

  /** Lists these paths too, unless they have changed since they were settled. */
  add(paths: Iterable<string>): void {
    const { root } = this.folder;
    for (const path of paths) {
      const [entry] = describe(root, path);
      this.#entries.delete(path);
      this.#links.delete(path);
      if (entry?.type !== "entry" || this.folder.hasChanged(path)) continue;
      if (typeAt(path, true) === "link") this.#links.add(path);
      else this.#entries.set(path, entry);
    }
    saveListing(uploadedListing(this.container, "steps"), this.#listing());
  }

  /** A download describes a link by what it points to, and finds a linked folder's files under the link's name too. */
  *#listing(): Generator<ListedEntry> {
    const { root } = this.folder;
    yield* this.#entries.values();
    for (const link of this.#links) {
      const [own] = describe(root, link);
      if (own?.type !== "entry") continue;
      yield own;
      const target = orNothing(() => host.realpath(link)) ?? "";
      if (!own.isFolder || !target.startsWith(`${root}/`)) continue;
      const prefix = `${target.slice(root.length + 1)}/`;
      for (const [path, entry] of this.#entries)
        if (path.startsWith(prefix)) yield { ...entry, path: `${link}/${path.slice(prefix.length)}` };
    }
  }
}
