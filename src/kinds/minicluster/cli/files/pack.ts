import { constants, createReadStream, type Stats } from "node:fs";
import { access, lstat, readdir, readlink, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Pack, pack } from "tar-stream";
import { InputError } from "../../../../terminal/errors.ts";
import { shown } from "../../../../terminal/names.ts";
import { printStderr } from "../../../../terminal/terminal.ts";
import { failedTo, isWithin, LocalError, systemMessageOf } from "./local.ts";

/** A local file, folder or link, and its path in the pod's folder. */
interface Item {
  path: string;
  name: string;
  stats: Stats;
}

/** The local files to send. */
export interface Upload {
  items: Item[];
  files: number;
  bytes: number;
}

async function* walk(item: Item, root: string, warn: (message: string) => void): AsyncGenerator<Item> {
  const { path, name, stats } = item;
  if (stats.isDirectory()) {
    if (name) yield item;
    for (const child of (await readdir(path)).sort()) {
      const below = { path: join(path, child), name: name ? `${name}/${child}` : child };
      yield* walk({ ...below, stats: await lstat(below.path) }, root, warn);
    }
  } else if (stats.isSymbolicLink()) {
    if (!isWithin(root, resolve(dirname(path), await readlink(path))))
      warn(`${shown(path)} is sent as a link, and what it points to is not sent`);
    yield item;
  } else if (stats.isFile()) {
    await access(path, constants.R_OK);
    yield item;
  } else if (path === root) throw new InputError(`${shown(path)} is neither a file nor a folder`);
  else warn(`${shown(path)} is left out, since it is not a file, a folder or a link`);
}

/** The name that a path gets in the pod. A path that ends with a dot, such as `.`, stands for what is in it. */
function lastNameOf(path: string): string {
  return /(^|[\\/])\.\.?[\\/]?$/.test(path) ? "" : basename(path);
}

/** Lists what is at these paths, and checks that it can be read. A link is followed only if it is itself given. */
export async function findUpload(
  paths: string[],
  { as, isQuiet }: { as?: string; isQuiet?: boolean } = {},
): Promise<Upload> {
  const warn = (message: string): void => void (isQuiet || printStderr(`muster: warning: ${message}`));
  const items = new Map<string, Item>();
  const add = async (path: string): Promise<void> => {
    for await (const item of walk(
      { path, name: as ?? lastNameOf(path), stats: await stat(path) },
      path,
      warn,
    )) {
      const earlier = items.get(item.name)?.path;
      if (earlier && resolve(earlier) !== resolve(item.path))
        throw new InputError(
          `${shown(earlier)} and ${shown(item.path)} would both be ${shown(item.name)} in the pod`,
        );
      items.set(item.name, item);
    }
  };
  try {
    for (const path of paths) await add(path);
  } catch (error) {
    const { path = "" } = error as NodeJS.ErrnoException;
    const why = systemMessageOf(error);
    const hint = /[*?]/.test(path) ? "; your shell expands a pattern only if it has no quotes" : "";
    throw why ? new InputError(`cannot read ${shown(path)}: ${why}${hint}`, { cause: error }) : error;
  }
  const files = [...items.values()].filter(({ stats }) => !stats.isDirectory());
  const bytes = files.reduce((sum, { stats }) => sum + (stats.isFile() ? stats.size : 0), 0);
  return { items: [...items.values()], files: files.length, bytes };
}

async function* contentOf(path: string, size: number): AsyncGenerator<Buffer> {
  let read = 0;
  if (size > 0) {
    for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 18, end: size - 1 })) {
      read += (chunk as Buffer).length;
      yield chunk as Buffer;
    }
  }
  if (read < size) throw new LocalError(`${shown(path)} became shorter while it was being sent`);
}

async function addItem(archive: Pack, { path, name, stats: listed }: Item): Promise<void> {
  // A job may wait long for its pods, and a file is sent as it is then.
  const stats = listed.isFile() ? await stat(path) : listed;
  const header = { name, mode: (stats.mode & 0o777) | 0o600, mtime: stats.mtime };
  if (stats.isDirectory()) archive.entry({ ...header, type: "directory", mode: header.mode | 0o700 });
  else if (stats.isSymbolicLink())
    archive.entry({ ...header, type: "symlink", linkname: await readlink(path) });
  else {
    const entry = archive.entry({ ...header, size: stats.size });
    await pipeline(contentOf(path, stats.size), entry as unknown as NodeJS.WritableStream);
  }
}

/** Reads the files as a tar archive. */
export async function* archiveOf({ items }: Upload): AsyncGenerator<Buffer> {
  const archive = pack();
  const filling = (async () => {
    for (const item of items) await addItem(archive, item).catch(failedTo(`read ${shown(item.path)}`));
    archive.finalize();
  })();
  filling.catch((error: Error) => archive.destroy(error));
  try {
    yield* archive as AsyncIterable<Buffer>;
  } catch (error) {
    await filling;
    throw error;
  }
}
