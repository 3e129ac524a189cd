import { isMustersOwn } from "../../protocol/tree.ts";
import { namesIn, readText, resolvePath, typeOf } from "../system/files.ts";
import { type FileStatus, host, orNothing } from "../system/host.ts";

/** Finds what a folder holds, so that a later look can tell what has changed. */

/** This stays the same for as long as nothing writes to a file, replaces it or changes its mode. A folder's never changes. */
export function stampOf(status: FileStatus): string {
  const { inode, size, modifiedAt, changedAt } = status;
  return typeOf(status) === "folder" ? "folder" : `${inode} ${size} ${modifiedAt} ${changedAt}`;
}

export function mountPoints(): string[] {
  const unescape = (_: string, octal: string): string => String.fromCharCode(parseInt(octal, 8));
  return (readText("/proc/self/mountinfo") ?? "")
    .split("\n")
    .flatMap((line) => line.split(" ")[4]?.replace(/\\(\d{3})/g, unescape) ?? []);
}

/**
 * The files, folders and links below a folder, by their paths within it, with each folder before its content. Links are
 * not followed, and other volumes that are mounted below the folder are left out. `root` must have no link in it.
 */
export function scan(root: string): Map<string, FileStatus> {
  const found = new Map<string, FileStatus>();
  const mounted = new Set(mountPoints());
  const visit = (prefix: string): void => {
    for (const name of namesIn(resolvePath(root, prefix))) {
      const path = resolvePath(root, prefix + name);
      const status =
        isMustersOwn(name) || mounted.has(path) ? undefined : orNothing(() => host.stat(path, true));
      const type = status && typeOf(status);
      if (type === "file" || type === "folder" || type === "link") found.set(prefix + name, status!);
      if (type === "folder") visit(`${prefix}${name}/`);
    }
  };
  visit("");
  return found;
}
