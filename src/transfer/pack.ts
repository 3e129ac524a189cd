import { createHash } from "node:crypto";
import { accessSync, constants, lstatSync, type Stats } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, join, posix, relative, resolve, sep } from "node:path";
import { isMustersOwn } from "../protocol/tree.ts";
import { InputError } from "../terminal/errors.ts";
import { byteSize, counted } from "../terminal/meter.ts";
import { shown } from "../terminal/names.ts";
import { printStderr } from "../terminal/terminal.ts";
import { IgnoreRules, ignoreFile } from "./ignore.ts";
import { isWithin, systemMessageOf } from "./local.ts";
import { bytesOf, linkTextOf, namesIn, pathFrom } from "./raw-names.ts";

/** A local file, folder or link, and its path in the pod's folder. */
export interface Item {
  path: string;
  name: string;
  stats: Stats;
  /** Stands for this machine, and for the path that the user named. */
  origin: string;
  /** What a link points to in the pod. */
  linkText?: string;
}

/** The local files to send. */
export interface Upload {
  items: Item[];
  origins: string[];
  /** The paths in the pod of what was left out by a rule. */
  ignored: string[];
  listedAt: number;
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
  ignored: string[];
}

/** An upload of this size, or of this many files, is announced. */
const large = { bytes: 2 ** 30, files: 20_000 };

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
  for (const target of [join(await realPathOf(dirname(next)), basename(next)), await realPathOf(next)]) {
    const root = roots.find(({ realPath }) => isWithin(realPath, target));
    if (!root) continue;
    const inPod = posix.join("/", root.name, ...relative(root.realPath, target).split(sep));
    return posix.relative(posix.dirname(`/${name}`), inPod) || ".";
  }
  warn(`${shown(path)} is sent as a link, and what it points to is not sent`);
  return text;
}

/** Adds an item, and all that it holds, to `items`. The calls block, since one for each file would otherwise cost far more. */
async function walk(item: Item, rules: IgnoreRules | undefined, context: Walk, items: Item[]): Promise<void> {
  const { path, name, stats, origin } = item;
  if (stats.isDirectory()) {
    if (name) items.push(item);
    const inner = rules?.within(path);
    for (const child of (await namesIn(path)).filter((each) => !isMustersOwn(each)).sort()) {
      const below = { path: join(path, child), name: name ? `${name}/${child}` : child, origin };
      const found = lstatSync(bytesOf(below.path));
      if (inner?.leavesOut(below.path, child, found.isDirectory())) context.ignored.push(below.name);
      else await walk({ ...below, stats: found }, inner, context, items);
    }
  } else if (stats.isSymbolicLink()) items.push({ ...item, linkText: await linkTextInPod(item, context) });
  else if (stats.isFile()) {
    accessSync(bytesOf(path), constants.R_OK);
    items.push(item);
  } else if ("realPath" in item) throw new InputError(`${shown(path)} is neither a file nor a folder`);
  else context.warn(`${shown(path)} is left out, since it is not a file, a folder or a link`);
}

/** The name that a path gets in the pod. A path that ends with a dot, such as `.`, stands for what is in it. */
function lastNameOf(path: string): string {
  return /(^|[\\/])\.\.?[\\/]?$/.test(path) ? "" : basename(path);
}

async function listItems(context: Walk, keepsAll: boolean): Promise<Item[]> {
  const items = new Map<string, Item>();
  for (const root of context.roots) {
    const found: Item[] = [];
    await walk(
      root,
      keepsAll ? undefined : IgnoreRules.above(root.path).exceptFor(root.path),
      context,
      found,
    );
    for (const item of found) {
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

/** Says how large a large upload is, and where most of that is, while the user can still stop it. */
function announce({ items, files, bytes }: Upload): void {
  if (bytes < large.bytes && files < large.files) return;
  const weights = new Map<string, number>();
  for (const { name, stats } of items) {
    const top = name.split("/", items[0]!.name === items.at(-1)!.name.split("/")[0] ? 2 : 1).join("/");
    weights.set(top, (weights.get(top) ?? 0) + (bytes < large.bytes ? 1 : stats.size));
  }
  const [heaviest] = [...weights].reduce((most, each) => (each[1] > most[1] ? each : most));
  printStderr(
    `muster: the upload is large: ${counted(files, "file")} (${byteSize(bytes)}), of which ${shown(heaviest)} is the largest part; a ${ignoreFile} can leave some out`,
  );
}

export interface UploadOptions {
  /** Another name for the one path that is given. */
  as?: string;
  isQuiet?: boolean;
  overwrite?: boolean;
  /** Set to take `.git`, and what a `.musterignore` names, too. */
  keepsAll?: boolean;
  /** Set if a listing that was made a moment ago will do. */
  mayReuse?: boolean;
}

type Listing = Omit<Upload, "overwriteAt"> & { warnings: string[] };

/** One command asks several times what its upload holds. A listing serves for this long, since a large folder takes a while. */
const freshMs = 1000;
let latest: { key: string; listing: Listing } | undefined;

/** Lists what is at these paths, and checks that it can be read. A link is followed only if it is itself given. */
export async function findUpload(paths: string[], options: UploadOptions = {}): Promise<Upload> {
  const { as, isQuiet, overwrite, keepsAll, mayReuse } = options;
  const key = JSON.stringify([paths, as, keepsAll]);
  if (!mayReuse || latest?.key !== key || Date.now() > latest.listing.listedAt + freshMs)
    latest = { key, listing: await list(paths, options) };
  const { warnings, ...listing } = latest.listing;
  const upload = { ...listing, overwriteAt: overwrite ? Math.ceil(Date.now() / 1000) : undefined };
  for (const warning of isQuiet ? [] : warnings) printStderr(`muster: warning: ${warning}`);
  if (!isQuiet) announce(upload);
  return upload;
}

async function list(paths: string[], { as, keepsAll = false }: UploadOptions): Promise<Listing> {
  const warnings: string[] = [];
  const warn = (message: string): void => void warnings.push(message);
  const rootAt = async (path: string): Promise<Root> => {
    const [name, stats, realPath] = [as ?? lastNameOf(path), await stat(path), await realPathOf(path)];
    const origin = createHash("sha256")
      .update(`${hostname()}\0${realPath}\0${name}`)
      .digest("hex")
      .slice(0, 12);
    return { path, name, stats, realPath, origin };
  };
  const roots = await Promise.all(paths.map(rootAt)).catch(explain);
  const ignored: string[] = [];
  const items = await listItems({ roots, warn, ignored }, keepsAll).catch(explain);
  const files = items.filter(({ stats }) => !stats.isDirectory());
  return {
    items,
    origins: roots.map(({ origin }) => origin),
    ignored,
    listedAt: Date.now(),
    files: files.length,
    bytes: files.reduce((sum, { stats }) => sum + (stats.isFile() ? stats.size : 0), 0),
    warnings,
  };
}
