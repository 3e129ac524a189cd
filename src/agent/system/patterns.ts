const characterClasses: Record<string, string> = {
  alnum: "A-Za-z0-9",
  alpha: "A-Za-z",
  blank: " \\t",
  digit: "0-9",
  lower: "a-z",
  punct: "!-/:-@\\[-`{-~",
  space: " \\t-\\r",
  upper: "A-Z",
  xdigit: "0-9A-Fa-f",
};

/** One character of UTF-8, or else one byte. */
const anyCharacter = "(?:[\\xc2-\\xf4][\\x80-\\xbf]+(?![\\x80-\\xbf])|[^])";

function plain(character: string): string {
  return `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
}

function setOf(inside: string): string {
  const members = inside
    .replace(/^[!^]/, "")
    .replace(/\[:(\w+):\]|([^\\])-([^\\])|\\?([^])/g, (...groups: string[]) => {
      const [, name, first, last = "", single = ""] = groups;
      if (name) return characterClasses[name] ?? "";
      if (first) return first <= last ? `${plain(first)}-${plain(last)}` : "";
      return plain(single);
    });
  return `[${/^[!^]/.test(inside) ? "^" : ""}${members}]`;
}

/** Makes a test of file names from a pattern with bash's `*`, `?` and `[]`. Only a plain dot matches a leading dot. */
export function nameMatcher(pattern: string): (name: string) => boolean {
  const source = pattern.replace(
    /\*+|\?|\[([!^]?\]?(?:\[:\w+:\]|\\[^]|[^\]])*)\]|\\?([^])/g,
    (token, inside?: string, single?: string) => {
      if (single) return plain(single);
      if (inside !== undefined) return inside ? setOf(inside) : "\\[\\]";
      return token === "?" ? anyCharacter : "[^]*";
    },
  );
  const expression = new RegExp(`^${source}$`);
  return (name) => (!name.startsWith(".") || /^\\?\./.test(pattern)) && expression.test(name);
}
