import type { Stats } from "node:fs";
import { lstat } from "node:fs/promises";
import { isAbsolute, relative, sep } from "node:path";
import { getSystemErrorMap } from "node:util";
import { bytesOf } from "./raw-names.ts";

/** A file or folder on this machine cannot be read or written. Trying again would not help. */
export class LocalError extends Error {}

/** The system's words for an error, such as "no space left on device". They are unset for any other error. */
export function systemMessageOf(error: unknown): string | undefined {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
}

/** Makes a rejection handler that says what could not be done on this machine, and why. */
export function failedTo(action: string): (cause: NodeJS.ErrnoException) => never {
  return (cause) => {
    const why = systemMessageOf(cause);
    throw why ? new LocalError(`cannot ${action}: ${why}`, { cause }) : cause;
  };
}

/** What is at a path, without following a link there. It is unset if nothing is. */
export function entryAt(path: string): Promise<Stats | undefined> {
  return lstat(bytesOf(path)).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
    return undefined;
  });
}

/** Whether a path is a folder or below it, going by their names alone. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}
