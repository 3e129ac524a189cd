import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { decodeLeniently } from "../manifests/sources.ts";
import { isWithin } from "./local.ts";
import { bytesOf } from "./raw-names.ts";

/** What an upload leaves out: `.git`, and whatever a `.musterignore` names in the syntax of a `.gitignore`. */

export const ignoreFile = ".musterignore";

/** The rules of one file, and the folder in which its patterns start. */
interface Level {
  folder: string;
  rules: Ignore;
}

export class IgnoreRules {
  private constructor(private readonly levels: Level[]) {}

  /** The rules for a path that the user has named. Those of the present folder, and of any between, count too. */
  static above(path: string): IgnoreRules {
    const folders: string[] = [];
    for (let each = resolve(path); each !== resolve() && isWithin(resolve(), each); folders.unshift(each))
      each = dirname(each);
    return folders.reduce((rules, folder) => rules.within(folder), new IgnoreRules([]));
  }

  /** These rules, with those of a folder's own file. */
  within(folder: string): IgnoreRules {
    const path = join(folder, ignoreFile);
    if (!existsSync(bytesOf(path))) return this;
    const rules = ignore({ ignoreCase: false, allowRelativePaths: true }).add(
      decodeLeniently(readFileSync(bytesOf(path))),
    );
    return new IgnoreRules([{ folder: resolve(folder), rules }, ...this.levels]);
  }

  /** The rules for what is in a path that the user has named. Those that leave out that very path no longer count. */
  exceptFor(path: string): IgnoreRules {
    return new IgnoreRules(
      this.levels.filter((level) => !new IgnoreRules([level]).leavesOut(path, "", true)),
    );
  }

  /** The nearest file that has a word on the path decides. */
  leavesOut(path: string, name: string, isFolder: boolean): boolean {
    for (const { folder, rules } of this.levels) {
      const { ignored, unignored } = rules.test(
        relative(folder, path).replaceAll(sep, "/") + (isFolder ? "/" : ""),
      );
      if (ignored || unignored) return ignored;
    }
    return name === ".git";
  }
}
