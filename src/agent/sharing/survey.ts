import { isMustersOwn } from "../../protocol/tree.ts";
import { mountPoints } from "../files/scan.ts";
import { lastNameOf, namesIn, typeOf } from "../system/files.ts";
import { type FileStatus, host, orNothing } from "../system/host.ts";
import { filesBeingWritten } from "../system/open-files.ts";
import type { Scope } from "./messages.ts";

/** Finds the files that are shared. Unlike `scan`, it does not enter the folders that are left out, which may be huge. */

/** Every step looks at every shared file, so only this many of the image's own files are among them. */
export const mostImageFiles = 5000;

/** Python writes its compiled modules in every pod, and their bytes may differ. */
const pythonsCache = "__pycache__";

/**
 * The shared files, folders and links, by their paths. Folders are visited from the top down, and the content of one is
 * left out if `mayEnter` says so. Links are not followed, and volumes that are mounted below the root are left out.
 */
export function survey(
  { root, leftOut, scratch }: Scope,
  mayEnter: (folder: string) => boolean = () => true,
): Map<string, FileStatus> {
  const found = new Map<string, FileStatus>();
  const [mounted, closed] = [new Set(mountPoints()), new Set(leftOut)];
  const scratchPaths = scratch ? new RegExp(scratch) : undefined;
  const isShared = (whole: string, status: FileStatus): boolean => {
    const type = typeOf(status);
    if (scratchPaths?.test(whole)) return false;
    return type === "folder" ? lastNameOf(whole) !== pythonsCache : type === "file" || type === "link";
  };
  const folders = [""];
  for (const folder of folders) {
    if (closed.has(folder) || !mayEnter(folder)) continue;
    for (const name of namesIn(`${root}/${folder}`)) {
      const path = folder ? `${folder}/${name}` : name;
      const whole = `${root}/${path}`;
      const status = isMustersOwn(name) || mounted.has(whole) ? undefined : statusOf(whole);
      if (!status || !isShared(whole, status)) continue;
      found.set(path, status);
      if (typeOf(status) === "folder") folders.push(path);
    }
  }
  return found;
}

export function statusOf(path: string): FileStatus | undefined {
  return orNothing(() => host.stat(path, true));
}

/**
 * Chooses the folders to leave out, so that at most `mostImageFiles` of the shared files are older than the pod. The
 * root itself is among them, as an empty path, if it alone has more.
 */
export function chooseLeftOut(scope: Scope, podStartedAt: number): string[] {
  const isOld = (path: string): boolean => Number(statusOf(path)?.changedAt) * 1000 < podStartedAt;
  const leftOut: string[] = [];
  let room = mostImageFiles;
  survey(scope, (folder) => {
    const path = `${scope.root}/${folder}`;
    const names = orNothing(() => host.readdir(path)) ?? [];
    let count = isOld(path) ? names.length : 0;
    if (count === 0) for (const name of names) if (isOld(`${path}/${name}`) && ++count > room) break;
    if (count > room) leftOut.push(folder);
    else room -= count;
    return leftOut.at(-1) !== folder;
  });
  return leftOut;
}

/** The files below a folder that a process of this container has open for writing, by their paths within it. */
export function sharedFilesBeingWritten(root: string): Set<string> {
  const below = [...filesBeingWritten().keys()].filter((path) => path.startsWith(`${root}/`));
  return new Set(below.map((path) => path.slice(root.length + 1)));
}
