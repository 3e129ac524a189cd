import {
  ancestorsOf,
  applyChanges,
  type Entry,
  haveSameContent,
  removed,
  type Tree,
  type TreeList,
} from "../tree.ts";
import type { Clash } from "./calls.ts";
import type { Merged } from "./merge.ts";

/** Adds what a run has made or changed to a lasting workspace, without replacing what anyone else has written meanwhile. */

/** What a run has put in the head. A run is published again whenever it has stored more. */
export interface Published {
  /** By each path in the run: its entry, and its path in the head. */
  entries: [path: string, entry: Entry, place: string][];
  clashes: Clash[];
}

export interface Publication {
  head: TreeList;
  /** The files that the run started with. */
  base: TreeList;
  earlier?: Published;
  merged: Merged;
  /** The run's name, which its folder gets if it needs one. */
  name: string;
}

/** The run's folder: the one that it has, or else the first whose name is free. */
function folderFor({ head, earlier, merged, name }: Publication): string {
  const own = earlier?.clashes.find(({ among }) => among === "jobs")?.folder;
  const taken = new Set([...head, ...merged.tree].map(([path]) => path.split("/")[0]));
  let folder = name;
  for (let number = 2; taken.has(folder); number++) folder = `${name}-${number}`;
  return own ?? folder;
}

/** Whether an entry would hide a folder's content, or lie below a file or a link, that the run does not replace. */
function obstacleTest(head: Tree, changes: Tree): (path: string, entry: Entry) => boolean {
  const kept = [...head.keys()].filter((path) => !changes.has(path));
  const holders = new Set(kept.flatMap(ancestorsOf));
  return (path, { kind }) =>
    ((kind === "file" || kind === "link") && holders.has(path)) ||
    ancestorsOf(path).some((each) => !changes.has(each) && (head.get(each)?.kind ?? "folder") !== "folder");
}

/** What the run has taken back, such as an older checkpoint, goes unless someone else has replaced it. */
function takenBack({ earlier, merged }: Publication, head: Tree, base: Tree): TreeList {
  return (earlier?.entries ?? [])
    .filter(([path, entry, place]) => !merged.tree.has(path) && haveSameContent(head.get(place), entry))
    .map(([, , place]) => [place, base.get(place) ?? removed]);
}

export function publish(publication: Publication): { head: TreeList; published: Published } {
  const { merged } = publication;
  const [head, base] = [new Map(publication.head), new Map(publication.base)];
  const earlier = new Map(publication.earlier?.entries.map(([path, ...rest]) => [path, rest]));
  const folder = folderFor(publication);
  const isBlocked = obstacleTest(head, merged.tree);
  const changes = takenBack(publication, head, base);
  const [entries, apart] = [[] as Published["entries"], new Set<string>()];
  for (const [path, entry] of [...merged.tree].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const [last = base.get(path), lastPlace = path] = earlier.get(path) ?? [];
    const isNew = !earlier.has(path) || !haveSameContent(last, entry);
    const isUntouched =
      [last, entry].some((each) => haveSameContent(head.get(path), each)) || !head.has(path);
    const isApart =
      lastPlace !== path ||
      (isNew &&
        (!isUntouched || isBlocked(path, entry) || ancestorsOf(path).some((each) => apart.has(each))));
    if (isApart && entry.kind === "removed") continue;
    const place = isApart ? `${folder}/${path}` : path;
    if (isApart) apart.add(path);
    if (isNew) changes.push([place, entry]);
    entries.push([path, entry, place]);
  }
  const clashes = [
    ...merged.clashes,
    ...(apart.size > 0 ? [{ among: "jobs" as const, paths: [...apart], folder }] : []),
  ];
  return { head: [...applyChanges(head, changes)], published: { entries, clashes } };
}
