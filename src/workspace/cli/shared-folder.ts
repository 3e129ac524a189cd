import {
  ancestorsOf,
  contentOf,
  type Entry,
  normalizePath,
  type Tree,
  type TreeList,
} from "../../protocol/tree.ts";
import type { ResultOf } from "../../protocol/workspace/calls.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import { shown, someOf } from "../../terminal/names.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { pathIn } from "../../transfer/extract.ts";
import { entryAt, failedTo } from "../../transfer/local.ts";
import { digestOf } from "../../transfer/merge.ts";
import type { Place } from "../../transfer/place.ts";
import { fromPodText, linkTextOf, toPodText } from "../../transfer/raw-names.ts";
import { type Comparison, deliver, stampAt } from "./download.ts";

/** Downloads the results of work with `transfer.folder`, as they would have appeared in a folder that it shared with the user. */

type Ancestry = ResultOf<"ancestry">;
type LocalContent = (path: string) => Promise<string | undefined>;

/** Stands for the content of a path that nothing can be put at, such as one below a file. */
const blocked = "blocked";

/** What the predecessors made, and the run left as it was. A link out of the folder meant something only in their pods. */
export function inheritedResults({ inherited }: Ancestry): TreeList {
  return inherited.filter(
    ([path, entry]) =>
      entry.kind !== "link" ||
      !(entry.target.startsWith("/") || /^\.\.(\/|$)/.test(normalizePath(`${path}/../${entry.target}`))),
  );
}

/** Makes a function that says what is at a local path, as `contentOf` would. It reads each file once. */
function localContentIn(to: string): LocalContent {
  const known = new Map<string, Promise<string | undefined>>();
  const read = async (path: string): Promise<string | undefined> => {
    const [parent] = ancestorsOf(path);
    const above = parent ? await contentAt(parent) : "folder";
    if (above !== "folder") return above && blocked;
    const local = pathIn(to, fromPodText(path));
    const stats = await entryAt(local);
    if (!stats || stats.isDirectory()) return stats && "folder";
    if (stats.isSymbolicLink())
      return contentOf({ kind: "link", target: toPodText(await linkTextOf(local)) });
    return stats.isFile() ? digestOf(local) : blocked;
  };
  const contentAt: LocalContent = (path) => {
    if (!known.has(path)) known.set(path, read(path));
    return known.get(path)!;
  };
  return contentAt;
}

/** The first folder with the job's name that can take these files. An earlier download may have put them there already. */
async function folderFor(
  files: TreeList,
  results: Tree,
  name: string,
  contentAt: LocalContent,
): Promise<string> {
  const taken = new Set(Array.from(results.keys(), (path) => path.split("/")[0]));
  const canTake = async (folder: string): Promise<boolean> => {
    for (const [path, entry] of files)
      if (![undefined, contentOf(entry)].includes(await contentAt(`${folder}/${path}`))) return false;
    return !taken.has(folder);
  };
  for (let number = 1; ; number++) {
    const folder = number === 1 ? name : `${name}-${number}`;
    if (await canTake(folder)) return folder;
  }
}

interface Choice {
  /** What goes to its own path, and which of those paths have a local file that is outdated. */
  due: Tree;
  replaceable: Comparison["replaceable"];
  /** What goes to a folder, and the paths at which the local file is a later job's. */
  aside: TreeList;
  overtaken: string[];
}

async function choose(
  tree: Tree,
  { ancestry, earlier, to, overwrite }: Place & { ancestry: Ancestry; earlier: Tree },
  contentAt: LocalContent,
): Promise<Choice> {
  const [older, newer] = [new Map(ancestry.older), new Map(ancestry.newer)];
  const choice: Choice = { due: new Map(), replaceable: new Map(), aside: [], overtaken: [] };
  const mayReplace = (path: string, { kind }: Entry, local: string): boolean =>
    ![kind, local].some((each) => each === "folder" || each === blocked) &&
    (!!overwrite || !!older.get(path)?.includes(local) || contentOf(earlier.get(path)) === local);
  for (const [path, entry] of tree) {
    const stamp = await stampAt(pathIn(to, fromPodText(path))).catch(() => undefined);
    const local = await contentAt(path);
    if (local === undefined || local === contentOf(entry)) choice.due.set(path, entry);
    else if (newer.get(path)?.includes(local)) choice.overtaken.push(fromPodText(path));
    else if (mayReplace(path, entry, local)) {
      choice.due.set(path, entry);
      choice.replaceable.set(fromPodText(path), stamp);
    } else choice.aside.push([path, entry]);
  }
  return choice;
}

/** Replaces each local file that a result is a later version of. A result that meets any other file goes to a folder with the job's name. */
export async function downloadToShared(
  workspace: WorkspaceClient,
  tree: Tree,
  destination: Place,
  { ancestry, earlier }: { ancestry: Ancestry; earlier: Tree },
): Promise<void> {
  const { name, to } = destination;
  const compare = async (): Promise<Choice & Comparison & { folder: string }> => {
    const contentAt = localContentIn(to);
    const choice = await choose(tree, { ...destination, ancestry, earlier }, contentAt);
    const folder = await folderFor(choice.aside, tree, name, contentAt);
    for (const [path, entry] of choice.aside) choice.due.set(`${folder}/${path}`, entry);
    const same = new Set<string>();
    for (const [path, entry] of choice.due)
      if (entry.kind !== "folder" && (await contentAt(path)) === contentOf(entry)) same.add(path);
    return { ...choice, folder, same, hasConflict: false };
  };
  const found = await compare().catch(failedTo(`read ${shown(to)}`));
  await deliver(workspace, found.due, destination, found);
  if (found.overtaken.length > 0)
    printStderr(`Kept ${someOf(found.overtaken)}, of which you have a later job's version.`);
  if (found.aside.length > 0)
    printStderr(
      `muster: warning: ${someOf(found.aside.map(([path]) => fromPodText(path)))} changed both here and in ${name}, so yours is kept, and the job's is in ${shown(`${found.folder}/`)}`,
    );
}
