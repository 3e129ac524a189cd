import { applyChanges, type Tree, type TreeList } from "../../../protocol/tree.ts";
import {
  type Clash,
  type JobIdentity,
  type Part,
  type ResultOf,
  type Source,
  WorkspaceError,
} from "../../../protocol/workspace/calls.ts";
import {
  changesOf,
  extend,
  inherit,
  isSameVersion,
  type Lineage,
  type PathHistory,
  type Version,
  versionOf,
  withoutClashes,
} from "../../../protocol/workspace/lineage.ts";
import { lostRanks } from "../../../protocol/workspace/merge.ts";
import { exists, namesIn } from "../../system/files.ts";
import { orNothing } from "../../system/host.ts";
import type { Disk } from "./disk.ts";
import { digestsOf } from "./objects.ts";
import { inRun, type Runs, safeName } from "./runs.ts";

/**
 * What the runs of a shared folder take from their predecessors. When a run's first job starts, the run gets its own
 * description of each predecessor's files, in `runs/<uid>/sources/<predecessor's uid>`. From then on the predecessor may go.
 */

interface SourceRecord {
  name: string;
  lineage: [string, PathHistory][];
  /** The predecessor's jobs that had a pod whose last files were not stored. */
  incomplete: string[];
  /** The paths on which its own pods or points disagreed. */
  clashes?: Clash[];
}

function inSources(run: string, id: string): string {
  return inRun(run, `sources/${safeName(id)}`);
}

export class Sources {
  constructor(
    private readonly disk: Disk,
    private readonly runs: Runs,
  ) {}

  /** Whether a run has yet to take the files of this predecessor. */
  isDue(run: string, { id }: Source): boolean {
    return !exists(this.disk.path(inSources(run, id)));
  }

  /** Applies the predecessors' files to a job's upload. A step also gets those that the steps before it got. */
  apply(job: JobIdentity, upload: Tree): { clashes: Clash[]; incomplete: string[] } {
    const { id } = job.run;
    const earlier = job.after.length > 0 ? this.runs.parts(id) : [];
    const sources = [
      ...(job.sources ?? []),
      ...earlier.flatMap(({ job: other }) =>
        job.after.some(({ step }) => step === other.step) ? (other.sources ?? []) : [],
      ),
    ];
    const records = [...new Map(sources.map((source) => [source.id, source])).values()].map(
      (source) => this.disk.read<SourceRecord>(inSources(id, source.id)) ?? this.#take(job, source),
    );
    const { lineage, clashes } = this.#inherit(records, upload);
    applyChanges(upload, changesOf(lineage));
    return {
      clashes: [...records.flatMap((record) => record.clashes ?? []), ...clashes],
      incomplete: records.flatMap(({ incomplete }) => incomplete),
    };
  }

  /** What a download of a run needs to know beyond that run's own layers. */
  ancestry(id: string): ResultOf<"ancestry"> {
    const lineage = this.#lineageOf(id, this.runs.parts(id));
    const fetched = new Map(this.disk.read<[string, Version[]][]>("fetched"));
    const answer: ResultOf<"ancestry"> = { inherited: [], older: [], newer: [] };
    const contentsOf = (versions: Version[]): string[] => versions.map(({ content }) => content);
    let hasNoted = false;
    for (const [path, { latest, older }] of lineage) {
      if (!latest || latest.entry.kind === "removed") continue;
      if (latest.maker !== id) answer.inherited.push([path, latest.entry]);
      if (older.length > 0) answer.older.push([path, contentsOf(older)]);
      const [version, known] = [versionOf(latest), fetched.get(path) ?? []];
      const [at, made] = [
        known.findIndex((each) => isSameVersion(each, version)),
        older.filter((each) => each.maker),
      ];
      if (at >= 0) answer.newer.push([path, contentsOf(known.slice(at + 1))]);
      else if (made.length > 0) {
        fetched.set(path, [...made, version]);
        hasNoted = true;
      }
    }
    // A workspace that is full must still give its results. An older version then goes beside the newer one.
    if (hasNoted) orNothing(() => this.disk.commit({ fetched: [...fetched] }));
    return answer;
  }

  /** The content that a run has taken from its predecessors. */
  digests(id: string): string[] {
    return this.#records(id).flatMap(({ lineage }) => digestsOf(changesOf(new Map(lineage))));
  }

  #records(id: string): SourceRecord[] {
    return namesIn(this.disk.path(inRun(id, "sources"))).map(
      (source) => this.disk.read<SourceRecord>(inSources(id, source))!,
    );
  }

  #inherit(records: SourceRecord[], upload: Tree): ReturnType<typeof inherit> {
    return inherit(
      records.map(({ name, lineage }) => ({ name, lineage: new Map(lineage) })),
      upload,
    );
  }

  #lineageOf(id: string, parts: Part[]): Lineage {
    const upload = new Map(this.disk.read<TreeList>(inRun(id, "upload")));
    const { tree, clashes } = this.runs.merged(parts);
    return extend(
      this.#inherit(this.#records(id), upload).lineage,
      upload,
      withoutClashes(tree, clashes),
      id,
    );
  }

  #take({ run }: JobIdentity, source: Source): SourceRecord {
    const parts = this.runs.parts(source.run).filter(({ job }) => [job.run.id, job.uid].includes(source.id));
    const hasBegun = source.jobs > 0 || parts.some(({ job }) => this.runs.ranksWithLayers(job).length > 0);
    const record = hasBegun
      ? this.#describe(source, parts)
      : { name: source.name, lineage: [], incomplete: [] };
    this.disk.commit({ [inSources(run.id, source.id)]: record });
    return record;
  }

  #describe(source: Source, parts: Part[]): SourceRecord {
    const isWhole =
      exists(this.disk.path(inRun(source.run, "base"))) &&
      parts.length >= source.jobs &&
      parts.filter(({ outcome }) => outcome === "succeeded").length >= source.successes;
    if (!isWhole) throw new WorkspaceError("lost", `it no longer has the files of ${source.name}`);
    return {
      name: source.name,
      lineage: [...this.#lineageOf(source.run, parts)],
      clashes: this.runs.merged(parts).clashes,
      incomplete: parts
        .filter((part) => lostRanks(part, this.runs.layers(part.job)).length > 0)
        .map(({ job }) => job.name),
    };
  }
}
