import type { TreeList } from "../tree.ts";

/**
 * What a workspace's server answers. A job's pods call it over an encrypted connection, and the CLI through exec. The
 * server keeps each file's content once, under its digest, and trees that say which content belongs at which path.
 *
 * A *run* is the MiniCluster or the Scenario that a user has started. It has a *part* for each of its MiniClusters, and
 * a part has a *layer* for each pod. The workspace stores these records, so their fields never change their meaning.
 */

/** The version of the calls. A server refuses a caller that has another. */
export const workspaceVersion = 1;

/** The most entries that a workspace takes in one upload, or from one pod. The server holds such a tree in memory. */
export const mostEntries = 100_000;

/** The files in the ConfigMap of a workspace that name the jobs which will call it. Each ends with a job's UID. */
export const holdPrefix = "hold.";

export interface Run {
  /** The UID of the MiniCluster or the Scenario. */
  id: string;
  name: string;
}

/** Work that has ended, and whose files a job of the same folder starts with. */
export interface Source {
  /** The UID of the MiniCluster or the Scenario, and that of its run. They differ for one point of a sweep. */
  id: string;
  run: string;
  name: string;
  /** How many of its jobs have begun, and how many have succeeded. A workspace that has fewer has lost files. */
  jobs: number;
  successes: number;
}

/** How a MiniCluster's pods introduce it. */
export interface JobIdentity {
  uid: string;
  name: string;
  /** Counts the MiniClusters that have had this name in the run. */
  number: number;
  run: Run;
  /** Its action in the Scenario, its position in that action's matrix, and the name of that point's folder. */
  step: string;
  index: number;
  label: string;
  /** The steps whose files it starts with, and how many points of each have succeeded. */
  after: { step: string; successes: number }[];
  /** The other runs whose files it starts with. */
  sources?: Source[];
  size: number;
  /** Whether the run's upload has gone to the workspace. */
  hasUpload: boolean;
}

/** Work that is `stopped` did not end by itself, so another job for the same point goes on from its files. */
export type Outcome = "succeeded" | "failed" | "stopped";

export interface Part {
  job: JobIdentity;
  /** Counts the attempts, so that a layer from an earlier one is not taken for a pod's last word. */
  attempt: number;
  /** These are set once the job has ended. `ranks` are the pods that took part. */
  outcome?: Outcome;
  ranks?: number[];
}

/** What the work has made or changed in one pod. */
export interface Layer {
  /** The files as they are, which later attempts and steps start with. A match outside the working directory has an absolute path. */
  changes: TreeList;
  /** What the download's patterns match, with links resolved as for a download. */
  results: TreeList;
  /** The positions of the patterns that match a result. */
  matched: number[];
  warnings: string[];
  /** What could not be read, and why. */
  problems: string[];
  /** Whether the pod's tasks had ended. */
  isFinal: boolean;
}

export interface StoredLayer extends Layer {
  rank: number;
  attempt: number;
  /** When the pod started. A pod that comes back after it was replaced cannot overwrite its successor's layer. */
  startedAt: number;
}

export interface Caller {
  job: JobIdentity;
  rank: number;
  startedAt: number;
}

/** Paths at which several pods, points, steps or jobs wrote different content. `folder` is where one of the copies is. */
export interface Clash {
  among: "pods" | "points" | "steps" | "jobs" | "predecessors";
  paths: string[];
  folder: string;
}

/** Each call takes one value and gives one. `write`, `log`, `read` and `readLog` also carry bytes. */
export interface Calls {
  /** The digests that the workspace lacks. It fails as `full` if it has no room for those. */
  missing(files: [digest: string, size: number][]): string[];
  /** The bytes are these pieces in order. They are kept only if this connection then stores a tree that has them. */
  write(pieces: [digest: string, size: number, isLast: boolean][]): void;
  read(pieces: [digest: string, offset: number, size: number][]): void;

  /** The files that a new run would start with. */
  head(nothing: null): { revision: string; tree: TreeList };
  /** The same, with the files that runs have stored in a temporary workspace. */
  view(nothing: null): { tree: TreeList; clashes: Clash[] };
  /** Changes the head, unless another call has since `revision`. The run's upload is then all in the head that has one of these `origins`, and `tree`. */
  upload(upload: {
    revision: string;
    changes: TreeList;
    run?: Run;
    origins?: string[];
    tree?: TreeList;
  }): boolean;
  /** A run's upload. If it has none yet, this gives the latest run's, with which most files need not be read again. */
  latestUpload(run: string): { tree: TreeList; isOwn: boolean };
  /** Gives a run an upload that no other run sees, and leaves the head as it is. */
  give(upload: { run: Run; tree: TreeList }): void;
  /**
   * Forgets the runs that are not among these, and that began before this many seconds ago. `awaited` pairs runs with their
   * predecessors, each of which stays until that run has taken its files.
   */
  prune(rule: { keep: string[]; seconds: number; awaited?: [run: string, source: Source][] }): void;

  /** What a pod starts with. `incomplete` names the jobs among its sources whose last files were not stored. */
  open(caller: Caller): {
    base: TreeList;
    layers: Pick<StoredLayer, "rank" | "changes">[];
    clashes?: Clash[];
    incomplete?: string[];
  };
  /** Notes that an attempt begins, and says whether any pod has stored a layer. */
  begin(job: JobIdentity): boolean;
  save(layer: Caller & { layer: Layer }): void;
  seal(end: { job: JobIdentity; outcome: Outcome; ranks: number[] }): Clash[];
  /** Writes a piece of a segment of the lead's spool. A call with no bytes only keeps the connection. */
  log(piece: Caller & { segment: number; offset: number; isLast: boolean }): void;

  parts(run: string): Part[];
  layers(part: { run: string; step: string; index: number }): StoredLayer[];
  /** The files that earlier downloads of a run have delivered. A tree that is given is added to them. */
  delivered(files: { run: string; tree?: TreeList }): TreeList;
  /**
   * What a run has from its predecessors and has not changed. `older` and `newer` have, as `contentOf` gives them, the
   * versions that its files have replaced, and those that have replaced its files in runs that were downloaded.
   */
  ancestry(run: string): {
    inherited: TreeList;
    older: [path: string, contents: string[]][];
    newer: [path: string, contents: string[]][];
  };
  /** The names of the segments of a job's log, in order. Each begins with the time at which its lead started. */
  logs(job: { run: string; uid: string }): string[];
  readLog(segment: { run: string; uid: string; name: string }): void;
}

export type CallName = keyof Calls;
export type ArgumentOf<Name extends CallName> = Parameters<Calls[Name]>[0];
export type ResultOf<Name extends CallName> = ReturnType<Calls[Name]>;

/** The workspace has refused a call. With `full` it has no room, and with `lost` it lacks what it once had. */
export class WorkspaceError extends Error {
  constructor(
    readonly kind: "full" | "lost" | "failed",
    message: string,
  ) {
    super(message);
  }
}
