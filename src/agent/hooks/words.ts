/**
 * The two steps between a command as it is written and its arguments. It is expanded in the hook shell, where the hooks'
 * variables are, and it is then split into words here.
 */

/** Marks that stand in a command while it is expanded. They begin with a run of control characters that no text has. */
const mark = "\x1c\x1d\x1e";
/** These two replace the quotes that the user wrote. */
const quoteMarks = { '"': `${mark}d`, "'": `${mark}s` };
/** A gap keeps a backslash from escaping the quote that follows it. */
const gap = `${mark}g`;
const keptGap = `${mark}k`;

/** A text as one word of bash. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

const outsideToken = /[^\\$`"']+|\$[({]|\\+["']|\\[^]|[^]/y;
const insideToken = /"(?:[^"\\]|\\[^])*"|'[^']*'|\\[^]|[^]/y;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Replaces each quote that is outside any substitution by its mark. A gap goes before it and its backslashes. */
export function markQuotes(text: string): string {
  let [marked, depth, isInBackticks] = ["", 0, false];
  for (let at = 0; at < text.length; ) {
    const isOutside: boolean = depth === 0 && !isInBackticks;
    const token: string = matchAt(isOutside ? outsideToken : insideToken, text, at)![0];
    const quoteMark = isOutside && (quoteMarks as Record<string, string>)[token.at(-1)!];
    at += token.length;
    marked += quoteMark ? gap + token.slice(0, -1) + quoteMark : token;
    if (token === "`" && depth === 0) isInBackticks = isOutside;
    else if (isOutside ? /^\$[({]$/.test(token) : depth > 0 && /^[({]$/.test(token)) depth++;
    else if (depth > 0 && /^[)}]$/.test(token)) depth--;
  }
  return marked;
}

/** Puts the user's quotes back in an expanded text, and escapes those that have come from a substitution. */
export function restoreQuotes(expanded: string): string {
  // Hooks can read the result, so a gap stays only where it is needed, which is after a backslash.
  return expanded
    .replace(/["']/g, `${gap}\\$&`)
    .replaceAll(`\\${gap}`, `\\${keptGap}`)
    .replaceAll(gap, "")
    .replaceAll(quoteMarks['"'], '"')
    .replaceAll(quoteMarks["'"], "'");
}

/** Blanks, plain text, a quoted text, an escaped quote, or any other character. */
const wordToken = /([ \t-\r]+)|([^ \t-\r"'\\]+)|"((?:[^"\\]|\\[^])*)"|'((?:[^'\\]|\\[^])*)'|\\(["'])|([^])/g;

export function isBlank(text: string): boolean {
  return /^[ \t-\r]*$/.test(text);
}

/**
 * Splits an expanded command. Quotes group, and a quote that is escaped or has no partner is a plain character. A word
 * with an unquoted pattern is replaced by what `match` finds for it, if that is anything.
 */
export function splitWords(text: string, match: (pattern: string) => string[]): string[] {
  const words: string[] = [];
  let word: { text: string; pattern: string; isPattern: boolean } | undefined;
  const endWord = (): void => {
    if (!word) return;
    const matches = word.isPattern ? match(word.pattern.replaceAll(keptGap, "")) : [];
    for (const each of matches.length > 0 ? matches : [word.text.replaceAll(keptGap, "")]) words.push(each);
    word = undefined;
  };
  for (const [, blanks, plain, ...quoted] of text.matchAll(wordToken)) {
    if (blanks) {
      endWord();
      continue;
    }
    word ??= { text: "", pattern: "", isPattern: false };
    const piece = plain ?? quoted.join("").replace(/\\(["'])/g, "$1");
    word.text += piece;
    word.pattern += plain ?? piece.replace(/[\\*?[]/g, "\\$&");
    word.isPattern ||= /[*?[]/.test(plain ?? "");
  }
  endWord();
  return words;
}
