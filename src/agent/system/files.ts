import { bytesOf, joinBytes, textOf } from "../../protocol/bytes.ts";
import { errno, type FileStatus, host, isSystemError, orNothing } from "./host.ts";

/** Whole files and folders. These calls block. */

const fileTypes = { 0o100000: "file", 0o040000: "folder", 0o120000: "link", 0o140000: "socket" } as const;

export type FileType = (typeof fileTypes)[keyof typeof fileTypes] | "other";

export function typeOf({ mode }: FileStatus): FileType {
  return fileTypes[(mode & 0o170000) as keyof typeof fileTypes] ?? "other";
}

/** What is at a path, if anything is. A link is followed unless `isOfLinkItself` is set. */
export function typeAt(path: string, isOfLinkItself = false): FileType | undefined {
  return orNothing(() => typeOf(host.stat(path, isOfLinkItself)));
}

export function exists(path: string): boolean {
  return host.access(path, 0);
}

export function isWritable(path: string): boolean {
  return host.access(path, 2);
}

export function parentOf(path: string): string {
  const at = path.lastIndexOf("/");
  return at < 0 ? "." : path.slice(0, at) || "/";
}

export function lastNameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** A path as seen from a folder. */
export function resolvePath(folder: string, path: string): string {
  return path.startsWith("/") ? path : `${folder.replace(/\/$/, "")}/${path}`;
}

/** Opens a file that the user has named. The error names the file, which that of the system call does not. */
export function openNamed(path: string, flags: string): number {
  try {
    return host.open(path, flags);
  } catch (error) {
    if (isSystemError(error)) error.message = `${path}: ${error.message}`;
    throw error;
  }
}

export function withFile<T>(descriptor: number, use: (descriptor: number) => T): T {
  try {
    return use(descriptor);
  } finally {
    host.close(descriptor);
  }
}

/** Reads a file, or its start. */
export function readBytes(path: string, longest = Infinity): Uint8Array {
  return withFile(host.open(path, "rn"), (file) => {
    const pieces: Uint8Array[] = [];
    for (let size = 0; size < longest; size += pieces.at(-1)!.length) {
      const piece = host.read(file, Math.min(65_536, longest - size));
      if (!piece?.length) break;
      pieces.push(piece);
    }
    return joinBytes(pieces);
  });
}

/** A file's text, or nothing if it cannot be read. */
export function readText(path: string, longest?: number): string | undefined {
  return orNothing(() => textOf(readBytes(path, longest)));
}

export function writeAll(descriptor: number, content: Uint8Array | string): void {
  const bytes = typeof content === "string" ? bytesOf(content) : content;
  for (let at = 0; at < bytes.length; ) at += host.write(descriptor, bytes.subarray(at));
}

export function writeFile(path: string, content: Uint8Array | string, mode?: number): void {
  withFile(host.open(path, "wct", mode), (file) => writeAll(file, content));
}

/** Writes a file under another name first, so that no reader ever sees a part of it. */
export function replaceFile(path: string, content: Uint8Array | string, mode = 0o644): void {
  const draft = `${parentOf(path)}/.muster-partial-${Math.random().toString(36).slice(2).padEnd(6, "0").slice(0, 6)}`;
  try {
    writeFile(draft, content, mode);
    host.chmod(draft, mode);
    host.rename(draft, path);
  } catch (error) {
    removeTree(draft);
    throw error;
  }
}

/** Makes a folder and those above it, unless they exist. */
export function makeFolders(path: string, mode = 0o777): void {
  if (typeAt(path) === "folder") return;
  if (!exists(parentOf(path)) && parentOf(path) !== path) makeFolders(parentOf(path));
  try {
    host.mkdir(path, mode);
  } catch (error) {
    if (!isSystemError(error, errno.EEXIST) || typeAt(path) !== "folder") throw error;
  }
}

/** The names in a folder, in order. One that cannot be read has none. */
export function namesIn(folder: string): string[] {
  return orNothing(() => host.readdir(folder).sort()) ?? [];
}

/** Removes as much as it can of a file or a folder. */
export function removeTree(path: string): void {
  if (typeAt(path, true) === "folder") for (const name of namesIn(path)) removeTree(`${path}/${name}`);
  orNothing(() => host.remove(path));
}

export function copyFile(from: string, to: string, mode?: number): void {
  withFile(host.open(from, "r"), (source) =>
    withFile(host.open(to, "wct", mode), (target) => {
      for (let bytes; (bytes = host.read(source, 2 ** 18))?.length; ) writeAll(target, bytes);
    }),
  );
}

export function randomBytes(size: number): Uint8Array {
  return readBytes("/dev/urandom", size);
}
