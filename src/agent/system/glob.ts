import { namesIn, resolvePath, typeAt } from "./files.ts";
import { nameMatcher } from "./patterns.ts";

/**
 * The paths that a pattern matches, as bash finds them, in order. A relative one starts in `folder`. With `hasGlobstar`,
 * `**` stands for any depth of folders. A backslash makes the next character plain.
 */
export function glob(pattern: string, folder: string, hasGlobstar = false): string[] {
  const at = (path: string): string => resolvePath(folder, path || ".");
  /** The folder that ends with `prefix`, and all below it. A link to a folder may count as one, but is not searched. */
  const foldersBelow = (prefix: string, withLinks: boolean): string[] => [
    prefix,
    ...namesIn(at(prefix)).flatMap((name) => {
      const path = prefix + name;
      if (name.startsWith(".") || typeAt(at(path), !withLinks) !== "folder") return [];
      return typeAt(at(path), true) === "link" ? [`${path}/`] : foldersBelow(`${path}/`, withLinks);
    }),
  ];
  const matchAnyDepth = (prefix: string, rest: string[]): string[] => {
    if (rest[0] === "**") return matchAnyDepth(prefix, rest.slice(1));
    // Bash looks into links here, unless the pattern begins with the stars and goes on with a name.
    if (rest.length > 0)
      return foldersBelow(prefix, !!prefix || !rest[0]).flatMap((each) => match(each, rest));
    return [...match(prefix, [""]), ...foldersBelow(prefix, false).flatMap((each) => match(each, ["*"]))];
  };
  const match = (prefix: string, [part = "", ...rest]: string[]): string[] => {
    if (hasGlobstar && part === "**") return matchAnyDepth(prefix, rest);
    const isPlain = !/[*?[]/.test(part.replace(/\\./gs, ""));
    const names = isPlain ? [part.replace(/\\(.)/gs, "$1")] : namesIn(at(prefix)).filter(nameMatcher(part));
    return names.flatMap((name) => {
      if (rest.length > 0) return match(`${prefix}${name}/`, rest);
      return prefix + name && typeAt(at(prefix + name), true) ? [prefix + name] : [];
    });
  };
  return [...new Set(match("", pattern.split("/")))].sort();
}
