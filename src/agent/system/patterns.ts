/** Matches file names as bash does in a locale with UTF-8. Patterns and names are byte strings. */

/** A star, or a test of one character. */
type Token = "*" | ((character: number) => boolean);

const characterClasses = new Map([
  ["alnum", /[\p{L}0-9]/u],
  ["alpha", /\p{L}/u],
  ["blank", /[ \t]/],
  ["cntrl", /\p{Cc}/u],
  ["digit", /[0-9]/],
  ["graph", /[^\p{Cc} ]/u],
  ["lower", /\p{Ll}/u],
  ["print", /\P{Cc}/u],
  ["punct", /[\p{P}\p{S}]/u],
  ["space", /[ \t-\r]/],
  ["upper", /\p{Lu}/u],
  ["word", /[\p{L}0-9_]/u],
  ["xdigit", /[0-9A-Fa-f]/],
]);

const multibyte = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** Decodes UTF-8. A byte that is not part of a character becomes a lone surrogate, so that it equals only itself. */
function decode(bytes: string): string {
  return bytes.replace(multibyte, (sequence) => {
    try {
      return decodeURIComponent([...sequence].map((byte) => `%${byte.charCodeAt(0).toString(16)}`).join(""));
    } catch {
      return [...sequence].map((byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0))).join("");
    }
  });
}

function codeOf(character: string): number {
  return character.codePointAt(0)!;
}

/** A class, or a character that may begin a range. */
const setMember = /\[:(\w+):\]|\\?([^])(?:-\\?([^]))?/gu;

function setOf(members: string, isNegated: boolean): Token {
  const tests = Array.from(members.matchAll(setMember), ([, name, first = "", last = first]) =>
    name
      ? (code: number) => !!characterClasses.get(name)?.test(String.fromCodePoint(code))
      : (code: number) => codeOf(first) <= code && code <= codeOf(last),
  );
  return (code) => tests.some((test) => test(code)) !== isNegated;
}

/** Stars, a question mark, a set, or a plain character. A bracket that comes first in a set is one of its members. */
const patternToken =
  /\*+|\?|\[([!^]|(?![!^]))((?:\]|(?!\]))(?:\[:\w+:\]|\\[^]|(?!\[:\w+:\])[^\]\\])*)\]|\\?([^])/gu;

function tokensOf(pattern: string): Token[] {
  return Array.from(pattern.matchAll(patternToken), ([text, negation, members, plain]): Token => {
    if (members) return setOf(members, !!negation);
    if (plain) return (code) => code === codeOf(plain);
    return text === "?" ? () => true : "*";
  });
}

/** Only the latest star is ever tried again. A regular expression would try them all, which can take years. */
function matches(tokens: Token[], name: number[]): boolean {
  let star: { next: number; at: number } | undefined;
  let next = 0;
  for (let at = 0; at < name.length; ) {
    const token = tokens[next++];
    if (token === "*") star = { next, at };
    else if (token?.(name[at]!)) at++;
    else if (star) [next, at] = [star.next, ++star.at];
    else return false;
  }
  return tokens.slice(next).every((token) => token === "*");
}

/** Makes a test of file names from a pattern with bash's `*`, `?` and `[]`. Only a plain dot matches a leading dot. */
export function nameMatcher(pattern: string): (name: string) => boolean {
  const tokens = tokensOf(decode(pattern));
  const matchesHidden = /^\\?\./.test(pattern);
  return (name) =>
    (matchesHidden || !name.startsWith(".")) && matches(tokens, Array.from(decode(name), codeOf));
}
