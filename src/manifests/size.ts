import { CST, Lexer } from "yaml";

/**
 * Measures YAML or JSON before it is parsed, because the parser takes some 500 bytes for each value or punctuation mark.
 * Sizes are in tokens of that cost. The lexer keeps nothing, so a huge text is refused quickly and in little memory.
 */

export interface SizeLimits {
  document: number;
  total: number;
}

/**
 * These limits keep the parser within about 150 MiB. They allow an object with 50,000 variables, or thousands of
 * objects.
 */
export const inputLimits: SizeLimits = { document: 200_000, total: 400_000 };

/** The lexer adds these marks to the text's own tokens. */
const marks = new Set([CST.DOCUMENT, CST.FLOW_END, CST.SCALAR]);

/** The start of a document, a list or a map costs more than other tokens. */
const openings = new Map([
  ["---", 8],
  ["[", 3],
  ["{", 3],
]);

function sizeOf(token: string): number {
  let size = openings.get(token) ?? (/^[\s#]/.test(token) ? 0.25 : 1);
  // The parser builds a text in quotes piece by piece, and any other text line by line.
  size += token.length / (/^["']/.test(token) ? 16 : 200);
  for (let at = token.indexOf("\n", 1); at > 0; at = token.indexOf("\n", at + 1)) size += 0.4;
  return size;
}

export interface Excess {
  limit: keyof SizeLimits;
  /** The line at which the limit is passed. */
  line: number;
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** Makes a function that measures one text after another, and says where they first pass a limit. */
export function sizeChecker(limits: SizeLimits): (text: string) => Excess | undefined {
  let total = 0;
  return (text) => {
    let [document, offset] = [0, 0];
    for (const token of new Lexer().lex(text)) {
      if (token === CST.DOCUMENT || token === "---") document = 0;
      if (marks.has(token)) continue;
      const size = sizeOf(token);
      document += size;
      total += size;
      if (document > limits.document) return { limit: "document", line: lineAt(text, offset) };
      if (total > limits.total) return { limit: "total", line: lineAt(text, offset) };
      offset += token.length;
    }
    return undefined;
  };
}
