/** The command that started a piece of work, as an annotation keeps it and as a shell takes it. */

/** A `muster` command, in one spelling. Each option is one word, `--name` or `--name=value`. */
export interface CommandLine {
  name: string;
  options: string[];
  operands: string[];
  /** Set if its last words are left out, for their length. */
  isCut?: boolean;
}

/** The longest text that an annotation of provenance may have, since status repeats it. */
export const longestAnnotation = 4096;

/** Writes a command as a JSON list of its words, with `--` before the operands. A list that is cut ends with `null`. */
export function encodeCommand({ name, options, operands }: CommandLine): string {
  const words = [name, ...options, "--", ...operands];
  let length = "[null]".length;
  const fitting = words.filter((word) => (length += JSON.stringify(word).length + 1) <= longestAnnotation);
  return JSON.stringify(fitting.length < words.length ? [...fitting, null] : words);
}

function parseList(text: string): unknown[] {
  try {
    return [JSON.parse(text) as unknown].flat();
  } catch {
    return [];
  }
}

/** Reads the annotation, which anyone may have written. Only a command that starts work is accepted. */
export function decodeCommand(text = ""): CommandLine | undefined {
  const list = parseList(text);
  const [name = "", ...words] = list.filter((word) => typeof word === "string");
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  if (!["submit", "sbatch", "run"].includes(name)) return undefined;
  return { name, options: words.slice(0, end), operands: words.slice(end + 1), isCut: list.includes(null) };
}

/** The characters that a terminal would act on, or would not show for what they are. */
const unseen = /(?! )[\p{Cc}\p{Cf}\p{Z}]/gu;

/** Quotes a word for a shell, on one line. */
export function quoteWord(word: string): string {
  if (/^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word)) return word;
  if (word.search(unseen) < 0) return `'${word.replaceAll("'", "'\\''")}'`;
  const escape = (character: string): string =>
    character === "\n" ? "\\n" : Buffer.from(character).toString("hex").replace(/../g, "\\x$&");
  return `$'${word.replace(/['\\]/g, "\\$&").replace(unseen, escape)}'`;
}

export function formatCommand({ name, options, operands, isCut }: CommandLine): string {
  const quoteOption = (option: string): string => {
    const [, flag, value] = /^(--[\w-]+=)(.*)$/s.exec(option) ?? [];
    return flag ? flag + quoteWord(value!) : quoteWord(option);
  };
  const needsDashes = name === "submit" ? operands.length > 0 : operands.some((word) => /^-./s.test(word));
  const words = [...options.map(quoteOption), ...(needsDashes ? ["--"] : []), ...operands.map(quoteWord)];
  return ["muster", name, ...words, ...(isCut ? ["…"] : [])].join(" ");
}
