import { applyChanges, type TreeList } from "../../../protocol/tree.ts";
import {
  type ArgumentOf,
  type CallName,
  type ResultOf,
  WorkspaceError,
} from "../../../protocol/workspace/calls.ts";
import { exists, makeFolders, namesIn, parentOf, readBytes, withFile, writeAll } from "../../system/files.ts";
import { host } from "../../system/host.ts";
import { Disk } from "./disk.ts";
import { Head } from "./head.ts";
import { digestsOf, Objects, removeOtherObjects } from "./objects.ts";
import { inRun, Runs, safeName } from "./runs.ts";
import { Sources } from "./sources.ts";

/** An answer that is not a value: JSON that is ready, or bytes. */
export class Raw {
  constructor(readonly content: { json?: string; bytes?: Uint8Array }) {}
}

export type Handlers = {
  [Name in CallName]: (value: ArgumentOf<Name>, bytes: Uint8Array) => ResultOf<Name> | Raw;
};

/** Content never takes the last of the disk, so that a job's end can still be recorded, and old runs forgotten. */
const reserveBytes = 2 ** 20;
const blockSize = 4096;

function mebibytes(bytes: number): string {
  return `${Math.ceil(Math.max(0, bytes) / 2 ** 20)} MiB`;
}

/** Answers the calls of `protocol/workspace/calls.ts`. Each runs to its end before the next, so none sees half of another. */
export class Store {
  /** Whether some content may have lost its last use. */
  hasGarbage = true;
  readonly #disk: Disk;
  readonly #runs: Runs;
  readonly #head: Head;
  readonly #sources: Sources;
  readonly #callers = new Set<Objects>();

  constructor(
    folder: string,
    private readonly isLasting: boolean,
  ) {
    this.#disk = new Disk(folder);
    this.#runs = new Runs(this.#disk);
    this.#head = new Head(this.#disk, this.#runs, isLasting);
    this.#sources = new Sources(this.#disk, this.#runs);
  }

  /** The UIDs of the jobs that have ended. */
  get endedJobs(): Set<string> {
    const parts = this.#runs.ids.flatMap((id) => this.#runs.parts(id));
    return new Set(parts.flatMap(({ job, outcome }) => (outcome ? job.uid : [])));
  }

  /** Runs `serve` with the handlers for one connection. */
  async withCaller(serve: (handlers: Handlers) => Promise<void>): Promise<void> {
    const objects = new Objects(this.#disk);
    this.#callers.add(objects);
    try {
      await serve({
        ...this.#forContent(objects),
        ...this.#forHead(objects),
        ...this.#forFolders(objects),
        ...this.#forPods(objects),
        ...this.#forDownloads(objects),
      });
    } finally {
      this.#callers.delete(objects);
      objects.discard();
    }
  }

  collectGarbage(): void {
    const kept = new Set(digestsOf(this.#disk.read("head") ?? []));
    for (const id of this.#runs.ids)
      for (const digest of [...this.#runs.digests(id), ...this.#sources.digests(id)]) kept.add(digest);
    for (const { pinned } of this.#callers) for (const digest of pinned) kept.add(digest);
    removeOtherObjects(this.#disk, kept);
    this.hasGarbage = false;
  }

  #requireRoom(bytes: number): void {
    const room = (): number => this.#disk.freeBytes - reserveBytes;
    if (bytes === 0 || bytes <= room()) return;
    this.collectGarbage();
    if (bytes > room())
      throw new WorkspaceError("full", `${mebibytes(bytes)} are needed, and ${mebibytes(room())} are free`);
  }

  #forContent(objects: Objects): Pick<Handlers, "missing" | "write" | "read"> {
    return {
      missing: (files) => {
        objects.pin(files.map(([digest]) => digest));
        const missing = files.filter(([digest]) => !objects.has(digest));
        this.#requireRoom(
          missing.reduce((sum, [, size]) => sum + Math.ceil(size / blockSize) * blockSize, 0),
        );
        return missing.map(([digest]) => digest);
      },
      write: (pieces, bytes) => objects.write(pieces, bytes),
      read: (pieces) => new Raw({ bytes: objects.read(pieces) }),
    };
  }

  #forHead(objects: Objects): Pick<Handlers, "head" | "view" | "upload" | "prune"> {
    const [head, runs] = [this.#head, this.#runs];
    return {
      head: () => {
        const tree = head.text();
        return new Raw({ json: `{"revision":"${head.revision}","tree":${tree}}` });
      },
      view: () => {
        const merged = this.isLasting ? [] : runs.idsByAge.map((id) => runs.merged(runs.parts(id)));
        const tree = [...merged.reduce((all, each) => applyChanges(all, each.tree), new Map(head.tree()))];
        objects.pin(digestsOf(tree));
        const clashes = this.isLasting
          ? runs.ids.flatMap((id) => head.clashesOf(id))
          : merged.flatMap((each) => each.clashes);
        return { tree, clashes };
      },
      upload: ({ revision, changes, run, origins = [], tree = [] }) => {
        if (revision !== head.revision) return false;
        if (!run && changes.length === 0) return true;
        const earlier = this.#disk.read<TreeList>("head") ?? [];
        const all = changes.length > 0 ? [...applyChanges(new Map(earlier), changes)] : earlier;
        const changed = changes.length > 0 && { head: all };
        const own = all.filter(([, { origin }]) => origins.includes(origin ?? ""));
        const records = {
          ...changed,
          ...(run ? runs.recordsOfUpload(run, [...own, ...tree]) : runs.recordsOfRemovals(changes)),
        };
        head.commit(records, objects.draftsFor(changes));
        this.hasGarbage ||= !!changed;
        return true;
      },
      prune: ({ keep, seconds, awaited = [] }) => {
        const needed = awaited.flatMap(([run, source]) =>
          this.#sources.isDue(run, source) ? source.run : [],
        );
        const isOld = (id: string): boolean => (runs.record(id)?.since ?? 0) < Date.now() - seconds * 1000;
        const gone = runs.ids.filter((id) => !keep.includes(id) && !needed.includes(id) && isOld(id));
        // A run's files stay in a lasting workspace, so they must have joined the head.
        if (gone.length > 0) head.text();
        for (const id of gone) runs.remove(id);
        this.hasGarbage ||= gone.length > 0;
      },
    };
  }

  #forFolders(objects: Objects): Pick<Handlers, "latestUpload" | "give" | "ancestry"> {
    const [disk, runs] = [this.#disk, this.#runs];
    const hasUpload = (id: string): boolean => exists(disk.path(inRun(id, "upload")));
    return {
      latestUpload: (run) => {
        const id = hasUpload(run) ? run : runs.idsByAge.findLast(hasUpload);
        return new Raw({
          json: `{"isOwn":${id === run},"tree":${id ? disk.text(inRun(id, "upload")) : "[]"}}`,
        });
      },
      give: ({ run, tree }) => {
        this.hasGarbage ||= hasUpload(run.id);
        disk.commit(runs.recordsOfUpload(run, tree), objects.draftsFor(tree));
      },
      ancestry: (run) => {
        const ancestry = this.#sources.ancestry(run);
        objects.pin(digestsOf(ancestry.inherited));
        return ancestry;
      },
    };
  }

  #forPods(objects: Objects): Pick<Handlers, "open" | "begin" | "save" | "seal" | "log"> {
    const [disk, head, runs] = [this.#disk, this.#head, this.#runs];
    return {
      open: ({ job }) => {
        const { base, changes } = runs.baseOf(job, () => head.tree());
        const notes = this.#sources.apply(job, base);
        runs.claim(job);
        const layers = runs.layers(job).map(({ rank, changes }) => ({ rank, changes }));
        objects.pin(layers.flatMap(({ changes }) => digestsOf(changes)));
        return { base: [...applyChanges(base, changes)], layers, ...notes };
      },
      begin: (job) => {
        const { attempt } = runs.claim(job);
        const hasLayers = runs.ranksWithLayers(job).length > 0;
        if (hasLayers) runs.update({ job, attempt: attempt + 1 });
        return hasLayers;
      },
      save: ({ layer, ...caller }) => {
        this.hasGarbage ||= runs.ranksWithLayers(caller.job).includes(String(caller.rank));
        runs.save(caller, layer, objects.draftsFor(layer.changes, layer.results));
      },
      seal: ({ job, outcome, ranks }) => {
        const part = runs.update({ ...runs.claim(job), outcome, ranks });
        return job.run.id === job.uid && this.isLasting
          ? head.clashesOf(job.run.id)
          : runs.merged([part]).clashes;
      },
      log: ({ job, startedAt, segment, offset, isLast }, bytes) => {
        if (bytes.length === 0) return;
        this.#requireRoom(bytes.length);
        const name = `${Math.floor(startedAt)}.${String(segment).padStart(9, "0")}`;
        const path = disk.path(inRun(job.run.id, `logs/${safeName(job.uid)}/${safeName(name)}`));
        makeFolders(parentOf(path));
        withFile(host.open(path, offset === 0 ? "wct" : "wa"), (file) => writeAll(file, bytes));
        if (isLast) disk.sync();
      },
    };
  }

  #forDownloads(objects: Objects): Pick<Handlers, "parts" | "layers" | "delivered" | "logs" | "readLog"> {
    const [disk, runs] = [this.#disk, this.#runs];
    return {
      parts: (id) => runs.parts(id),
      layers: ({ run, ...point }) => {
        const layers = runs.layers({ ...point, run: { id: run } });
        objects.pin(layers.flatMap(({ changes, results }) => [changes, results].flatMap(digestsOf)));
        return layers;
      },
      delivered: ({ run, tree }) => {
        const all = [...new Map([...(disk.read<TreeList>(inRun(run, "delivered")) ?? []), ...(tree ?? [])])];
        if (tree) disk.commit({ [inRun(run, "delivered")]: all });
        return tree ? [] : all;
      },
      logs: ({ run, uid }) => namesIn(disk.path(inRun(run, `logs/${safeName(uid)}`))),
      readLog: ({ run, uid, name }) =>
        new Raw({ bytes: readBytes(disk.path(inRun(run, `logs/${safeName(uid)}/${safeName(name)}`))) }),
    };
  }
}
