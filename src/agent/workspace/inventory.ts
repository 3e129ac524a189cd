import type { Entry, FileEntry } from "../../protocol/tree.ts";
import type { Container } from "../container.ts";
import { storeOf } from "../files/store.ts";
import { makeFolders, readText, replaceFile } from "../system/files.ts";

/** What a pod knows of its working directory, so that it can tell what the work has changed. It is kept on the pod's disk. */

/** A path whose content the workspace has. */
export interface Known {
  entry: Entry;
  /** What `stampOf` gave when the path had that content. It is empty for a path that was removed. */
  stamp: string;
  /** Whether the work made it in a pod of this rank, and whether the pod was given something at this path. */
  isOwn?: boolean;
  wasGiven?: boolean;
}

export class Inventory {
  /** By each path in the working directory, or by an absolute path for a match outside it. */
  readonly known: Map<string, Known>;
  /** The stamps of what the working directory held before the pod got any file. They are noted only if all changes are kept. */
  baseline: Map<string, string> | undefined;
  /** Digests by the stamps of their files, so that a store that has failed is quick to try again. */
  digests: Map<string, string>;
  /** How each new file began that was open for writing at the last checkpoint. */
  glimpses: Map<string, FileEntry>;
  readonly #folder: string;

  constructor(container: Container) {
    this.#folder = storeOf(container);
    const { known, baseline, digests, glimpses } = JSON.parse(
      readText(`${this.#folder}/inventory`) ?? "{}",
    ) as {
      known?: [string, Known][];
      baseline?: [string, string][];
      digests?: [string, string][];
      glimpses?: [string, FileEntry][];
    };
    [this.known, this.baseline, this.digests] = [
      new Map(known),
      baseline && new Map(baseline),
      new Map(digests),
    ];
    this.glimpses = new Map(glimpses);
  }

  write(): void {
    const { known, baseline, digests, glimpses } = this;
    makeFolders(this.#folder, 0o700);
    replaceFile(
      `${this.#folder}/inventory`,
      JSON.stringify({
        known: [...known],
        baseline: baseline && [...baseline],
        digests: [...digests],
        glimpses: [...glimpses],
      }),
    );
  }
}
