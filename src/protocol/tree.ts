/**
 * A tree describes the content of a folder, or the changes that were made to it. Its keys are paths within that folder,
 * as byte strings. Workspaces store trees, so a field is never renamed or given another meaning.
 */

export interface FileEntry {
  kind: "file";
  /** The SHA-256 of its content, in hexadecimal. */
  digest: string;
  size: number;
  mode: number;
  /** In seconds since the epoch. */
  modifiedAt: number;
  /** Set if the work was still writing the file, so that this is only its start. */
  isOpen?: boolean;
}

export type Entry = (
  | FileEntry
  | { kind: "folder"; mode: number }
  | { kind: "link"; target: string }
  /** Only a tree of changes has these. */
  | { kind: "removed" }
) & {
  /** Set for what a user has uploaded. It stands for the machine and the path that the user named. */
  origin?: string;
  /** The size, times and inode that an uploaded file had on that machine. */
  stamp?: string;
};

export type Tree = Map<string, Entry>;

/** A tree as JSON holds it. */
export type TreeList = [path: string, entry: Entry][];

export const removed: Entry = { kind: "removed" };

/** Whether this is the name of a temporary file of Muster's, or of the marks that jobs leave on a claim. These never travel. */
export function isMustersOwn(name: string): boolean {
  return /^\.muster-partial-(?:[0-9a-f]{8}-\d+-)?[A-Za-z0-9]{6}$/.test(name) || name === ".muster-jobs";
}

/** Stands for what is at a path. Workspaces store these texts. */
export function contentOf(entry: Entry = removed): string {
  if (entry.kind === "file") return entry.digest;
  return entry.kind === "link" ? `link ${entry.target}` : entry.kind;
}

/** Modes and times do not count, and no entry is the same as a removed one. */
export function haveSameContent(first: Entry | undefined, second: Entry | undefined): boolean {
  return contentOf(first) === contentOf(second);
}

/** The folders above a path, from the nearest. */
export function ancestorsOf(path: string): string[] {
  const ancestors: string[] = [];
  for (let at = path.lastIndexOf("/"); at > 0; at = path.lastIndexOf("/", at - 1))
    ancestors.push(path.slice(0, at));
  return ancestors;
}

/** A path without `.` and `..`, going by its text alone. A relative one keeps the `..` that it begins with. */
export function normalizePath(path: string): string {
  const isAbsolute = path.startsWith("/");
  const parts: string[] = [];
  for (const part of path.split("/")) {
    if (part === ".." && (isAbsolute || (parts.length > 0 && parts.at(-1) !== ".."))) parts.pop();
    else if (part && part !== ".") parts.push(part);
  }
  return `${isAbsolute ? "/" : ""}${parts.join("/")}`;
}

/** The text of a link at `path` that points to `target`. Both start in the same folder. */
export function linkTextTo(path: string, target: string): string {
  const [from, to] = [path.split("/").slice(0, -1), target.split("/").filter(Boolean)];
  let shared = 0;
  while (shared < from.length && from[shared] === to[shared]) shared++;
  return [...from.slice(shared).map(() => ".."), ...to.slice(shared)].join("/") || ".";
}

/**
 * Applies changes to a tree. A folder stays for as long as it holds anything, and what was in a folder goes when a file
 * or a link takes its place.
 */
export function applyChanges(tree: Tree, changes: Iterable<[string, Entry]>): Tree {
  const formerFolders = new Map<string, Entry>();
  for (const [path, entry] of changes) {
    const before = tree.get(path);
    if (before?.kind === "folder" && entry.kind !== "folder") formerFolders.set(path, before);
    if (entry.kind === "removed") tree.delete(path);
    else tree.set(path, entry);
  }
  for (const path of formerFolders.size > 0 ? [...tree.keys()] : []) {
    const former = ancestorsOf(path).filter((each) => formerFolders.has(each));
    if (former.some((each) => (tree.get(each)?.kind ?? "folder") !== "folder")) tree.delete(path);
    else for (const each of former) tree.set(each, formerFolders.get(each)!);
  }
  return tree;
}

export function filesOf(tree: Iterable<[string, Entry]>): [string, Entry & FileEntry][] {
  return [...tree].filter((pair): pair is [string, Entry & FileEntry] => pair[1].kind === "file");
}
