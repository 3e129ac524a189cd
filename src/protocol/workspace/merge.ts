import {
  ancestorsOf,
  type Entry,
  haveSameContent,
  linkTextTo,
  normalizePath,
  type Tree,
  type TreeList,
} from "../tree.ts";
import type { Clash, JobIdentity, Part, StoredLayer } from "./calls.ts";

/** Makes one tree of what many pods, points and steps have written. Where they disagree, each keeps its own copy. */

export interface Writer {
  /** The name of the folder for its copy of a path on which the writers disagree. */
  folder: string;
  tree: Tree;
  /** The folders of the writers that came before this one, and whose content it replaces. */
  replaces?: string[];
}

export interface Merged {
  tree: Tree;
  clashes: Clash[];
}

type Write = [Writer, Entry];

/** The writes to each path that no later writer has replaced. A removal counts only if nobody wrote there. */
function latestWrites(writers: Writer[]): Map<string, Write[]> {
  const byPath = new Map<string, Write[]>();
  for (const writer of writers) {
    for (const [path, entry] of writer.tree) {
      if (!byPath.has(path)) byPath.set(path, []);
      byPath.get(path)!.push([writer, entry]);
    }
  }
  for (const [path, writes] of byPath) {
    if (writes.length === 1) continue;
    const replaced = new Set(writes.flatMap(([{ replaces = [] }]) => replaces));
    const latest = writes.filter(([{ folder }]) => !replaced.has(folder));
    const present = latest.filter(([, { kind }]) => kind !== "removed");
    byPath.set(path, present.length > 0 ? present : latest);
  }
  return byPath;
}

/** The path that a link points to, if that is in the tree. */
function targetOf(path: string, entry: Entry): string | undefined {
  if (entry.kind !== "link" || entry.target.startsWith("/")) return undefined;
  const target = normalizePath(`${path}/../${entry.target}`);
  return target.split("/")[0] === ".." ? undefined : target;
}

/** A folder for each writer that is no other writer's, and that hides nothing of the trees. */
function foldersOf(writers: Writer[], paths: Iterable<string>): Map<Writer, string> {
  const taken = new Set(Array.from(paths, (path) => path.split("/")[0]));
  let prefix = "";
  while (writers.some(({ folder }) => taken.has(prefix + folder))) prefix += "from-";
  return new Map(
    writers.map((writer) => {
      let folder = prefix + writer.folder;
      for (let number = 2; taken.has(folder); number++) folder = `${prefix}${writer.folder}-${number}`;
      taken.add(folder);
      return [writer, folder];
    }),
  );
}

export function combine(writers: Writer[], among: Clash["among"]): Merged {
  if (writers.length === 1) return { tree: writers[0]!.tree, clashes: [] };
  const byPath = latestWrites(writers);
  const differing = new Set<string>();
  const isApart = (path: string): boolean =>
    differing.size > 0 && [path, ...ancestorsOf(path)].some((each) => differing.has(each));
  for (const [path, writes] of byPath)
    if (writes.some(([, entry]) => !haveSameContent(entry, writes[0]![1]))) differing.add(path);
  // A link goes with what it points to.
  for (const [path, [write]] of byPath) if (isApart(targetOf(path, write![1]) ?? "")) differing.add(path);

  const folders = foldersOf(writers, differing.size > 0 ? byPath.keys() : []);
  const tree: Tree = new Map();
  for (const [path, writes] of byPath) {
    if (!isApart(path)) tree.set(path, writes[0]![1]);
    else
      for (const [writer, entry] of writes.filter(([, { kind }]) => kind !== "removed")) {
        const [moved, target] = [`${folders.get(writer)}/${path}`, targetOf(path, entry)];
        const isLeftBehind = target !== undefined && !isApart(target);
        tree.set(moved, isLeftBehind ? { kind: "link", target: linkTextTo(moved, target) } : entry);
      }
  }
  // A later step may have put a file or a link where an earlier one had a folder.
  for (const path of [...tree.keys()])
    if (ancestorsOf(path).some((each) => ["file", "link"].includes(tree.get(each)?.kind ?? "")))
      tree.delete(path);
  const [first] = differing;
  if (first === undefined) return { tree, clashes: [] };
  return {
    tree,
    clashes: [{ among, paths: [...differing], folder: folders.get(byPath.get(first)![0]![0])! }],
  };
}

/** Merges a run's parts: first the pods of each, then the points of each step, and then the steps. */
export function mergeParts(
  parts: { job: JobIdentity; layers: { rank: number; tree: TreeList }[] }[],
): Merged {
  const clashes: Clash[] = [];
  const merge = (writers: Writer[], among: Clash["among"]): Tree => {
    const merged = combine(writers, among);
    clashes.push(...merged.clashes);
    return merged.tree;
  };
  const pointOf = ({ job, layers }: (typeof parts)[number]): Writer => {
    const pods = layers.map(({ rank, tree }) => ({
      folder: `pod-${rank}`,
      tree: new Map(tree.filter(([path]) => !path.startsWith("/"))),
    }));
    return { folder: job.label, tree: merge(pods, "pods") };
  };
  const steps = [...new Set(parts.map(({ job }) => job.step))].map((step): Writer => {
    const points = parts.filter(({ job }) => job.step === step).sort((a, b) => a.job.index - b.job.index);
    const replaces = points[0]!.job.after.map((earlier) => earlier.step);
    return { folder: step, tree: merge(points.map(pointOf), "points"), replaces };
  });
  return { tree: merge(steps, "steps"), clashes };
}

/** The ranks of a part whose pods ended before their last files were stored. */
export function lostRanks({ job, attempt, ranks }: Part, layers: StoredLayer[]): number[] {
  const whole = new Set(
    layers.filter((layer) => layer.isFinal && layer.attempt === attempt).map(({ rank }) => rank),
  );
  return (ranks ?? Array.from({ length: job.size }, (_, rank) => rank)).filter((rank) => !whole.has(rank));
}

/** Names a clash. `show` lists some paths. */
export function describeClash({ among, paths, folder }: Clash, show: (paths: string[]) => string): string {
  return among === "jobs"
    ? `${show(paths)} changed in the workspace while a job ran, so that job's copy is in ${show([`${folder}/`])}`
    : `the ${among} have different copies of ${show(paths)}, so each has a folder, such as ${show([`${folder}/`])}`;
}
