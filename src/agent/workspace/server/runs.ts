import { applyChanges, removed, type Tree, type TreeList } from "../../../protocol/tree.ts";
import {
  type Caller,
  type JobIdentity,
  type Part,
  type Run,
  type StoredLayer,
  WorkspaceError,
} from "../../../protocol/workspace/calls.ts";
import { type Merged, mergeParts } from "../../../protocol/workspace/merge.ts";
import { exists, namesIn, removeTree } from "../../system/files.ts";
import type { Disk } from "./disk.ts";
import { digestsOf } from "./objects.ts";

/**
 * The records of the runs, each in `runs/<uid>/`.
 *
 *   run                          its name, and when it began
 *   upload                       what the user sent for it
 *   base                         the head as it was when its first pod started, with that upload
 *   parts/<step>.<index>/part    the latest job for that point
 *   parts/<step>.<index>/<rank>  a layer
 *   logs/<job's uid>/<segment>   the lead's output
 *   sources/<uid>                `sources.ts` describes these
 *   unpublished, published       `head.ts` describes these
 *   delivered                    what has been downloaded
 */

export interface RunRecord extends Run {
  /** In milliseconds since the epoch. */
  since: number;
}

type Point = Pick<JobIdentity, "step" | "index"> & { run: { id: string } };

/** A name from a caller, as one part of a path. */
export function safeName(name: string): string {
  if (!/^\w[\w.-]*$/.test(name)) throw new WorkspaceError("failed", `${name} cannot name a record`);
  return name;
}

export function inRun(id: string, name: string): string {
  return `runs/${safeName(id)}/${name}`;
}

function inPart({ run, step, index }: Point, name: string | number): string {
  return inRun(run.id, `parts/${safeName(`${step}.${index}`)}/${name}`);
}

/**
 * The head with a run's own upload. A later upload may have replaced those files while the run was queued, whereas a job
 * that has changed one of them came first on purpose.
 */
function withOwnUpload(head: TreeList, upload: TreeList): TreeList {
  const tree = new Map(head);
  const origins = new Set(upload.map(([, { origin }]) => origin));
  const own = new Set(upload.map(([path]) => path));
  const later = head.filter(([path, { origin }]) => origin && origins.has(origin) && !own.has(path));
  const restored = upload.filter(([path]) => !tree.has(path) || tree.get(path)!.origin);
  return [...applyChanges(tree, [...later.map(([path]): TreeList[number] => [path, removed]), ...restored])];
}

export class Runs {
  constructor(private readonly disk: Disk) {}

  get ids(): string[] {
    return namesIn(this.disk.path("runs"));
  }

  /** The runs in the order in which they began. */
  get idsByAge(): string[] {
    const all = this.ids.map((id) => ({ id, since: this.record(id)?.since ?? 0 }));
    return all.sort((a, b) => a.since - b.since).map(({ id }) => id);
  }

  record(id: string): RunRecord | undefined {
    return this.disk.read(inRun(id, "run"));
  }

  /** The record that begins a run, unless it has one. */
  recordsToBegin(run: Run): Record<string, RunRecord> {
    return exists(this.disk.path(inRun(run.id, "run")))
      ? {}
      : { [inRun(run.id, "run")]: { ...run, since: Date.now() } };
  }

  /** The records for an upload. If the run has begun, the jobs that start from now on get this one in place of the last. */
  recordsOfUpload(run: Run, upload: TreeList): Record<string, unknown> {
    const records = { ...this.recordsToBegin(run), [inRun(run.id, "upload")]: upload };
    const base = this.disk.read<TreeList>(inRun(run.id, "base"));
    if (!base) return records;
    return { ...records, [inRun(run.id, "base")]: withOwnUpload(base, upload) };
  }

  /** What the user removes by hand also leaves the files that the runs began with, or its room would never be freed. */
  recordsOfRemovals(changes: TreeList): Record<string, TreeList> {
    const gone = new Set(changes.flatMap(([path, { kind }]) => (kind === "removed" ? path : [])));
    const records: Record<string, TreeList> = {};
    for (const id of gone.size > 0 ? this.ids : []) {
      const base = this.disk.read<TreeList>(inRun(id, "base")) ?? [];
      const rest = base.filter(([path]) => !gone.has(path));
      if (rest.length < base.length) records[inRun(id, "base")] = rest;
    }
    return records;
  }

  part(point: Point): Part | undefined {
    return this.disk.read(inPart(point, "part"));
  }

  parts(id: string): Part[] {
    const folder = inRun(id, "parts");
    return namesIn(this.disk.path(folder)).flatMap(
      (name) => this.disk.read<Part>(`${folder}/${name}/part`) ?? [],
    );
  }

  ranksWithLayers(point: Point): string[] {
    return namesIn(this.disk.path(inPart(point, ""))).filter((name) => name !== "part");
  }

  layers(point: Point): StoredLayer[] {
    return this.ranksWithLayers(point)
      .map((rank) => this.disk.read<StoredLayer>(inPart(point, rank))!)
      .sort((a, b) => a.rank - b.rank);
  }

  /** The job's part. It takes the place of an earlier job's, whose files it keeps only if that job was stopped. */
  claim(job: JobIdentity): Part {
    const earlier = this.part(job);
    if (earlier?.job.uid === job.uid) return earlier;
    if (earlier?.outcome && earlier.outcome !== "stopped")
      for (const rank of this.ranksWithLayers(job)) removeTree(this.disk.path(inPart(job, rank)));
    return this.update({ job, attempt: (earlier?.attempt ?? 0) + 1 });
  }

  update(part: Part): Part {
    const { job } = part;
    this.disk.commit({
      ...this.recordsToBegin(job.run),
      [inPart(job, "part")]: part,
      ...this.#unpublished(job),
    });
    return part;
  }

  /** A pod that has been replaced, or whose job has, stores nothing. */
  save(
    { job, rank, startedAt }: Caller,
    layer: Omit<StoredLayer, "rank" | "attempt" | "startedAt">,
    drafts: [string, string][],
  ): void {
    const part = this.part(job) ?? this.claim(job);
    const earlier = this.disk.read<StoredLayer>(inPart(job, rank));
    if (part.job.uid !== job.uid || (earlier && earlier.startedAt > startedAt)) return;
    const stored: StoredLayer = { ...layer, rank, attempt: part.attempt, startedAt };
    this.disk.commit({ ...this.#unpublished(job), [inPart(job, rank)]: stored }, drafts);
  }

  /** What the parts of a run have made or changed, as one tree. */
  merged(parts: Part[]): Merged {
    return mergeParts(
      parts.map(({ job }) => ({
        job,
        layers: this.layers(job).map(({ rank, changes }) => ({ rank, tree: changes })),
      })),
    );
  }

  /** The files that a job starts with: those of its run, and the changes that the steps before it have made to them. */
  baseOf(job: JobIdentity, head: () => TreeList): { base: Tree; changes: Tree } {
    const { id } = job.run;
    const parts =
      job.after.length > 0
        ? this.parts(id).filter((part) => job.after.some(({ step }) => step === part.job.step))
        : [];
    const lost = job.after.find(
      ({ step, successes }) =>
        parts.filter((part) => part.job.step === step && part.outcome === "succeeded").length < successes,
    );
    if (lost) throw new WorkspaceError("lost", `it no longer has the files of the step ${lost.step}`);
    if (job.hasUpload && !exists(this.disk.path(inRun(id, "upload"))))
      throw new WorkspaceError("lost", "it no longer has the upload");
    let base = this.disk.read<TreeList>(inRun(id, "base"));
    if (!base) {
      base = withOwnUpload(head(), this.disk.read(inRun(id, "upload")) ?? []);
      this.disk.commit({ ...this.recordsToBegin(job.run), [inRun(id, "base")]: base });
    }
    return { base: new Map(base), changes: this.merged(parts).tree };
  }

  /** The content that a run still needs. */
  digests(id: string): string[] {
    const trees = ["upload", "base"].map((name) => this.disk.read<TreeList>(inRun(id, name)) ?? []);
    const layers = this.parts(id).flatMap(({ job }) => this.layers(job));
    return [...trees, ...layers.flatMap(({ changes, results }) => [changes, results])].flatMap(digestsOf);
  }

  /** The record that says who the run is goes last, so a removal that is cut short is taken up again. */
  remove(id: string): void {
    for (const name of namesIn(this.disk.path(inRun(id, ""))))
      if (name !== "run") removeTree(this.disk.path(inRun(id, name)));
    removeTree(this.disk.path(`runs/${id}`));
  }

  #unpublished({ run }: JobIdentity): Record<string, number> {
    return { [inRun(run.id, "unpublished")]: Date.now() };
  }
}
