import {
  ancestorsOf,
  type Entry,
  haveSameContent,
  removed,
  type Tree,
  type TreeList,
} from "../../protocol/tree.ts";
import { mostEntries, type Run } from "../../protocol/workspace/calls.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import { InputError } from "../../terminal/errors.ts";
import { byteSize, counted } from "../../terminal/meter.ts";
import { shown, someOf } from "../../terminal/names.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { digestOfTree } from "../../transfer/digest.ts";
import type { Upload } from "../../transfer/pack.ts";
import { fromPodText, toPodText } from "../../transfer/raw-names.ts";
import { describe, sendContent } from "./local-files.ts";

/** Sends local files to a workspace. Only content that the workspace lacks travels. */

export interface Destination {
  /** The run that is to start with these files. What the user has deleted since an earlier upload then goes too. */
  run?: Run;
  /** The folder in the workspace, if not its top. */
  folder?: string;
}

export function fitsWorkspace({ items }: Upload): boolean {
  return items.length <= mostEntries;
}

export const tooManyFiles = `a workspace takes ${mostEntries} files and folders in one upload; pack them with tar, or leave some out with a .musterignore`;

export function requireFit(upload: Upload): void {
  if (!fitsWorkspace(upload)) throw new InputError(tooManyFiles);
}

/** Throws if the upload would replace what a job, or someone else, has put there. */
function checkReplacements(name: string, tree: Tree, head: Tree, mayOverwrite: boolean): void {
  const others = [...head].filter(
    ([path, { origin }]) => !origin || !tree.has(path) || origin !== tree.get(path)!.origin,
  );
  const newer: string[] = [];
  for (const [path, theirs] of others) {
    const ours = tree.get(path);
    const hider = theirs.origin
      ? undefined
      : ancestorsOf(path).find((each) => (tree.get(each)?.kind ?? "folder") !== "folder");
    if (hider ?? (ours?.kind === "folder" && theirs.kind !== "folder"))
      throw new Error(
        `${shown(fromPodText(hider ?? path))} is ${hider ? "a" : "no"} folder in the workspace ${name}, so yours cannot replace it`,
      );
    if (
      ours?.kind === "file" &&
      theirs.kind === "file" &&
      ours.digest !== theirs.digest &&
      theirs.modifiedAt > ours.modifiedAt
    )
      newer.push(fromPodText(path));
  }
  if (newer.length > 0 && !mayOverwrite)
    throw new Error(
      `the workspace ${name} has a newer copy of ${someOf(newer)}; leave out yours, or add --overwrite to replace it`,
    );
}

/**
 * Takes out what a download of this very run has put among the user's files, and returns how many files that is. A job that
 * runs again must not find its own earlier results, nor those of the other points.
 */
function dropOwnResults(tree: Tree, head: Tree, delivered: Tree): number {
  const isResult = ([path, entry]: TreeList[number]): boolean =>
    entry.kind !== "folder" &&
    !head.get(path)?.origin &&
    delivered.has(path) &&
    haveSameContent(entry, delivered.get(path));
  const results = delivered.size > 0 ? [...tree].filter(isResult).map(([path]) => path) : [];
  for (const path of results) tree.delete(path);
  const folders = new Set([...delivered.keys()].flatMap((path) => [path, ...ancestorsOf(path)]));
  const isMade = (path: string): boolean =>
    folders.has(path) && tree.get(path)?.kind === "folder" && !head.get(path)?.origin;
  const needed = new Set(
    folders.size > 0 ? [...tree.keys()].filter((path) => !isMade(path)).flatMap(ancestorsOf) : [],
  );
  for (const path of folders) if (isMade(path) && !needed.has(path)) tree.delete(path);
  return results.length;
}

function describeSent(
  name: string,
  { all, differing, bytes }: Record<"all" | "differing" | "bytes", number>,
): string {
  if (differing === 0 && all > 0)
    return `The workspace ${name} already has ${all === 1 ? "the file" : `all ${all} files`}`;
  const rest = differing < all ? `; it already had the other ${all - differing}` : "";
  return `Uploaded ${counted(differing, "file")} (${byteSize(bytes)}) to the workspace ${name}${rest}`;
}

function isSameEntry(ours: Entry, theirs: Entry | undefined): boolean {
  return ours === theirs || JSON.stringify(ours) === JSON.stringify(theirs);
}

/** Gives a run of a shared folder an upload of its own, which meets no other run's files. Resolves with its digest. */
export async function sendOwnUpload(
  workspace: WorkspaceClient,
  name: string,
  upload: Upload,
  run: Run,
): Promise<string> {
  const items = new Map(upload.items.map((item) => [toPodText(item.name), item]));
  const { tree: list, isOwn } = await workspace.call("latestUpload", run.id);
  const latest = new Map(list);
  const tree = await describe(items, latest);
  const results = isOwn
    ? dropOwnResults(tree, latest, new Map(await workspace.call("delivered", { run: run.id })))
    : 0;
  const bytes = await sendContent(workspace, [...tree], items);
  await workspace.call("give", { run, tree: [...tree] });
  // A result that was downloaded and comes back is new to the uploads, but not to the workspace.
  const differing = (bytes > 0 ? [...tree] : []).filter(
    ([path, entry]) => entry.kind !== "folder" && !haveSameContent(entry, latest.get(path)),
  );
  printStderr(describeSent(name, { all: upload.files - results, differing: differing.length, bytes }));
  return digestOfTree(tree);
}

/** Sends an upload, and says what it has changed. Resolves with its digest. */
export async function sendUpload(
  workspace: WorkspaceClient,
  name: string,
  upload: Upload,
  { run, folder }: Destination,
): Promise<string> {
  const items = new Map(
    upload.items.map((item) => [toPodText(folder ? `${folder}/${item.name}` : item.name), item]),
  );
  const ignored = new Set(upload.ignored.map(toPodText));
  for (;;) {
    const { revision, tree: list } = await workspace.call("head", null);
    const head = new Map(list);
    const tree = await describe(items, head, run ? undefined : "cp");
    const results = run
      ? dropOwnResults(tree, head, new Map(await workspace.call("delivered", { run: run.id })))
      : 0;
    checkReplacements(name, tree, head, !!upload.overwriteAt);
    const absent = run
      ? list.filter(([path, { origin }]) => upload.origins.includes(origin ?? "") && !tree.has(path))
      : [];
    // What a .musterignore leaves out is still on this machine, so it has not been deleted.
    const isIgnored = ([path]: TreeList[number]): boolean =>
      [path, ...ancestorsOf(path)].some((each) => ignored.has(each));
    const deleted = absent.filter((pair) => !isIgnored(pair));
    const changes = [...tree].filter(([path, entry]) => !isSameEntry(entry, head.get(path)));
    const sent = await sendContent(workspace, changes, items);
    const isStored = await workspace.call("upload", {
      revision,
      changes: [...deleted.map(([path]): TreeList[number] => [path, removed]), ...changes],
      run,
      origins: upload.origins,
      tree: run && [...tree].filter(([, { origin }]) => !upload.origins.includes(origin ?? "")),
    });
    if (!isStored) continue;
    const differing = changes.filter(
      ([path, entry]) => entry.kind !== "folder" && !haveSameContent(entry, head.get(path)),
    );
    printStderr(
      describeSent(name, { all: upload.files - results, differing: differing.length, bytes: sent }),
    );
    const gone = deleted.flatMap(([path, { kind }]) => (kind === "folder" ? [] : fromPodText(path)));
    if (gone.length > 0) printStderr(`Removed ${someOf(gone)} from it, which you have deleted here`);
    return digestOfTree(tree);
  }
}
