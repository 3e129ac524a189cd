import { namesIn, resolvePath, typeAt } from "./files.ts";
import { nameMatcher } from "./patterns.ts";

/**
 * The paths that a pattern matches, as bash finds them, in order. A relative one starts in `folder`. With `hasGlobstar`,
 * `**` stands for any depth of folders. A backslash makes the next character plain.
 */
export function glob(pattern: string, folder: string, hasGlobstar = false): string[] {
  const at = (path: string): string => resolvePath(folder, path || ".");
  /** The folder that ends with `prefix`, and all below it. Links are not followed. */
  const foldersBelow = (prefix: string): string[] => [
    prefix,
    ...namesIn(at(prefix))
      .filter((name) => !name.startsWith(".") && typeAt(at(prefix + name), true) === "folder")
      .flatMap((name) => foldersBelow(`${prefix}${name}/`)),
  ];
  const match = (prefix: string, [part = "", ...rest]: string[]): string[] => {
    if (hasGlobstar && part === "**")
      return foldersBelow(prefix).flatMap((each) => match(each, rest.length > 0 ? rest : ["*"]));
    const isPlain = !/[*?[]/.test(part.replace(/\\./gs, ""));
    const names = isPlain ? [part.replace(/\\(.)/gs, "$1")] : namesIn(at(prefix)).filter(nameMatcher(part));
    return names.flatMap((name) => {
      if (rest.length > 0) return match(`${prefix}${name}/`, rest);
      return prefix + name && typeAt(at(prefix + name), true) ? [prefix + name] : [];
    });
  };
  return [...new Set(match("", pattern.split("/")))].sort();
}
