import { constants, type Stats } from "node:fs";
import { access, lstat, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, posix, relative, resolve, sep } from "node:path";
import { isMustersOwn } from "../../../protocol/tree.ts";
import { InputError } from "../../../terminal/errors.ts";
import { shown } from "../../../terminal/names.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { isWithin, systemMessageOf } from "./local.ts";
import { bytesOf, linkTextOf, namesIn, pathFrom } from "./raw-names.ts";

/** A local file, folder or link, and its path in the pod's folder. */
export interface Item {
  path: string;
  name: string;
  stats: Stats;
  /** What a link points to in the pod. */
  linkText?: string;
}

/** The local files to send. */
export interface Upload {
  items: Item[];
  files: number;
  bytes: number;
  /** When the user allowed them to replace newer files in the pod, in seconds since the epoch. */
  overwriteAt?: number;
}

/** A path that the user named, and where it really is. */
type Root = Item & { realPath: string };

interface Walk {
  roots: Root[];
  warn: (message: string) => void;
}

/** A path with the links in it resolved, as far as it exists. */
async function realPathOf(path: string): Promise<string> {
  return realpath(bytesOf(path), "buffer").then(pathFrom, async () =>
    path === dirname(path) ? path : join(await realPathOf(dirname(path)), basename(path)),
  );
}

/** A link to something that is sent too is made relative, since the pod has the files at another path. */
async function linkTextInPod({ path, name }: Item, { roots, warn }: Walk): Promise<string> {
  const text = await linkTextOf(path);
  const next = resolve(await realPathOf(dirname(path)), text);
  for (const target of [join(await realPathOf(dirname(next)), basename(next)), await realPathOf(path)]) {
    const root = roots.find(({ realPath }) => isWithin(realPath, target));
    if (!root) continue;
    const inPod = posix.join("/", root.name, ...relative(root.realPath, target).split(sep));
    return posix.relative(posix.dirname(`/${name}`), inPod) || ".";
  }
  warn(`${shown(path)} is sent as a link, and what it points to is not sent`);
  return text;
}

async function* walk(item: Item, context: Walk): AsyncGenerator<Item> {
  const { path, name, stats } = item;
  if (stats.isDirectory()) {
    if (name) yield item;
    for (const child of (await namesIn(path)).filter((each) => !isMustersOwn(each)).sort()) {
      const below = { path: join(path, child), name: name ? `${name}/${child}` : child };
      yield* walk({ ...below, stats: await lstat(bytesOf(below.path)) }, context);
    }
  } else if (stats.isSymbolicLink()) yield { ...item, linkText: await linkTextInPod(item, context) };
  else if (stats.isFile()) {
    await access(bytesOf(path), constants.R_OK);
    yield item;
  } else if ("realPath" in item) throw new InputError(`${shown(path)} is neither a file nor a folder`);
  else context.warn(`${shown(path)} is left out, since it is not a file, a folder or a link`);
}

/** The name that a path gets in the pod. A path that ends with a dot, such as `.`, stands for what is in it. */
function lastNameOf(path: string): string {
  return /(^|[\\/])\.\.?[\\/]?$/.test(path) ? "" : basename(path);
}

async function listItems(context: Walk): Promise<Item[]> {
  const items = new Map<string, Item>();
  for (const root of context.roots) {
    for await (const item of walk(root, context)) {
      const earlier = items.get(item.name)?.path;
      if (earlier && resolve(earlier) !== resolve(item.path))
        throw new InputError(
          `${shown(earlier)} and ${shown(item.path)} would both be ${shown(item.name)} in the pod`,
        );
      items.set(item.name, item);
    }
  }
  return [...items.values()];
}

function explain(error: NodeJS.ErrnoException): never {
  const { path = "" } = error;
  const why = systemMessageOf(error);
  let hint = /[*?]/.test(path) ? "; your shell expands a pattern only if it has no quotes" : "";
  if (error.code === "ENOENT" && path.includes("\ufffd"))
    hint = "; an argument must be UTF-8, so name the folder that holds this file";
  throw why ? new InputError(`cannot read ${shown(path)}: ${why}${hint}`, { cause: error }) : error;
}

/** Lists what is at these paths, and checks that it can be read. A link is followed only if it is itself given. */
export async function findUpload(
  paths: string[],
  { as, isQuiet, overwrite }: { as?: string; isQuiet?: boolean; overwrite?: boolean } = {},
): Promise<Upload> {
  const warn = (message: string): void => void (isQuiet || printStderr(`muster: warning: ${message}`));
  const rootAt = async (path: string): Promise<Root> => ({
    path,
    name: as ?? lastNameOf(path),
    stats: await stat(path),
    realPath: await realPathOf(path),
  });
  const roots = await Promise.all(paths.map(rootAt)).catch(explain);
  const items = await listItems({ roots, warn }).catch(explain);
  const files = items.filter(({ stats }) => !stats.isDirectory());
  const bytes = files.reduce((sum, { stats }) => sum + (stats.isFile() ? stats.size : 0), 0);
  return {
    items,
    files: files.length,
    bytes,
    overwriteAt: overwrite ? Math.ceil(Date.now() / 1000) : undefined,
  };
}
