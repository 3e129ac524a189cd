import { hexOf } from "../../../protocol/bytes.ts";
import type { TreeList } from "../../../protocol/tree.ts";
import type { Clash } from "../../../protocol/workspace/calls.ts";
import { type Published, publish } from "../../../protocol/workspace/publish.ts";
import { randomBytes, removeTree } from "../../system/files.ts";
import type { Disk } from "./disk.ts";
import { inRun, type Runs } from "./runs.ts";

/**
 * The files that a new run starts with. In a lasting workspace they include what earlier runs have stored. A run that
 * has stored something gets the record `unpublished`, and its files join the head when that is next read, since the
 * points of a sweep would otherwise be merged once for each of them. `published` then says what the run has put there.
 */
export class Head {
  /** Changes with the tree. */
  revision = "";

  constructor(
    private readonly disk: Disk,
    private readonly runs: Runs,
    private readonly isLasting: boolean,
  ) {
    this.commit();
  }

  /** The tree as JSON, which a caller can have without its being parsed. */
  text(): string {
    if (this.isLasting) this.#publishAll();
    return this.disk.text("head") ?? "[]";
  }

  tree(): TreeList {
    return JSON.parse(this.text()) as TreeList;
  }

  /** Stores these records, of which the tree is `head`. */
  commit(records?: Record<string, unknown>, drafts?: [string, string][]): void {
    this.revision = hexOf(randomBytes(8));
    if (records) this.disk.commit(records, drafts);
  }

  /** The paths at which a run's files met those of another. */
  clashesOf(id: string): Clash[] {
    if (this.isLasting) this.#publishAll();
    return this.disk.read<Published>(inRun(id, "published"))?.clashes ?? [];
  }

  #publishAll(): void {
    const { disk, runs } = this;
    const waiting = runs.ids.flatMap((id) => {
      const since = disk.read<number>(inRun(id, "unpublished"));
      return since ? [{ id, since }] : [];
    });
    for (const { id } of waiting.sort((a, b) => a.since - b.since)) {
      const { head, published } = publish({
        head: disk.read("head") ?? [],
        base: disk.read(inRun(id, "base")) ?? [],
        earlier: disk.read(inRun(id, "published")),
        merged: runs.merged(runs.parts(id)),
        name: runs.record(id)?.name ?? id,
      });
      this.commit({ head, [inRun(id, "published")]: published });
      removeTree(disk.path(inRun(id, "unpublished")));
    }
  }
}
