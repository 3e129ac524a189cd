import type { ListedEntry, ListingMessage } from "../../protocol/files.ts";
import { normalizePath } from "../../protocol/tree.ts";
import { exists, lastNameOf, parentOf, resolvePath, typeAt, typeOf } from "../system/files.ts";
import { glob } from "../system/glob.ts";
import { errno, host, isSystemError, orNothing } from "../system/host.ts";

/** Describes the files that patterns match in the present directory. The CLI decides which of them are results. */

type Messages = Generator<ListingMessage, void>;

/** A matched folder, where it really is, and where the folders really are whose links have led to it. */
interface Tree {
  top: string;
  realTop: string;
  realTops: string[];
}

/** Linux follows this many links in one path. */
const mostLinks = 40;

/** A path with the links in it resolved, as far as it exists. */
export function realPathOf(path: string, budget = { links: mostLinks }): string {
  const real = orNothing(() => host.realpath(path));
  if (real || path === ".") return real ?? path;
  const folder = realPathOf(parentOf(path), budget);
  const own = normalizePath(`${folder}/${lastNameOf(path)}`);
  const text = orNothing(() => host.readlink(own));
  return text && budget.links-- > 0 ? realPathOf(resolvePath(folder, text), budget) : own;
}

/** The result ends with a slash, so that it can be compared as a prefix. */
function realPrefixOf(path: string): string {
  return realPathOf(path).replace(/\/?$/, "/");
}

/** A temporary file may go at any time, which is no problem. */
function* problemsOf(path: string, error: unknown): Messages {
  if (!isSystemError(error)) throw error;
  if (error.errno !== errno.ENOENT) yield { type: "problem", path, message: error.message };
}

/** Describes what is at a path. `folder` is the present directory. */
export function* describe(folder: string, path: string, fields?: Partial<ListedEntry>): Messages {
  try {
    const status = orNothing(() => host.stat(path)) ?? host.stat(path, true);
    const { size, inode, modifiedAt, changedAt } = status;
    const type = typeOf(status);
    const kind = type === "file" || type === "folder" ? type : "other";
    yield {
      type: "entry",
      folder,
      path,
      kind,
      isFolder: type === "folder",
      size,
      inode,
      modifiedAt,
      changedAt,
      ...fields,
    };
  } catch (error) {
    yield* problemsOf(path, error);
  }
}

/** Lists what one pattern matches. */
class Lister {
  constructor(
    private readonly folder: string,
    private readonly pattern: number,
  ) {}

  /** A link at this path is followed. */
  *tree(top: string, outerTops: string[] = []): Messages {
    if (!exists(top)) return yield* this.#describe(top, { kind: "missing" });
    yield* this.#describe(top);
    if (typeAt(top) !== "folder") return;
    const realTop = realPrefixOf(top);
    yield* this.#content(top, { top, realTop, realTops: [...outerTops, realTop] });
  }

  *#content(folder: string, tree: Tree): Messages {
    let names: string[] = [];
    try {
      names = host.readdir(`${folder}/.`).sort();
    } catch (error) {
      yield* problemsOf(folder, error);
    }
    for (const name of names) {
      const path = resolvePath(folder, name);
      const type = typeAt(path, true);
      yield* type === "link" ? this.#link(path, tree) : this.#describe(path);
      if (type === "folder") yield* this.#content(path, tree);
    }
  }

  #link(path: string, { top, realTop, realTops }: Tree): Messages {
    const target = realPrefixOf(path);
    if (target.startsWith(realTop))
      return this.#describe(path, { kind: "link", target: `${top}/${target.slice(realTop.length)}` });
    const isAstray = !exists(path) || realTops.some((outer) => outer.startsWith(target));
    return isAstray ? this.#describe(path, { kind: "astray" }) : this.tree(path, realTops);
  }

  #describe(path: string, fields?: Partial<ListedEntry>): Messages {
    return describe(this.folder, path, { pattern: this.pattern, ...fields });
  }
}

/** A pattern that is the name of a file stands for that file. A path that leads upwards is made absolute. */
export function* listMatches(patterns: string[]): Messages {
  const folder = realPathOf(".");
  for (const [position, pattern] of patterns.entries()) {
    const lister = new Lister(folder, position);
    for (const path of typeAt(pattern, true) ? [pattern] : glob(pattern, ".", true))
      yield* lister.tree(
        path.split("/").includes("..") ? normalizePath(resolvePath(folder, path)) : resolvePath(".", path),
      );
  }
}
