import { type GivenOption, parseOptions, UsageError } from "../../../../protocol/slurm/options.ts";
import { ignored, options } from "./options.ts";
import { at, type Setting } from "./settings.ts";

/** Reads the `#SBATCH` lines of a script. */

const directive = /^#(?:SBATCH|SLURM(?=\s+-))(.*)/s;

/** Splits a line much as a shell would, but expands nothing. A `#` starts a comment even within a word. */
function wordsOf(line: string): string[] {
  const words = [""];
  for (const [piece] of line.matchAll(/\\.?|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|./gs)) {
    // Pyxis puts a `#` after the registry. Without the rest, the name would be that of another image.
    if (piece === "#" && !words.at(-1)!.startsWith("--container-image=")) break;
    if (/^["']$/.test(piece)) throw new UsageError(`the quote ${piece} is not closed`);
    if (/^\s$/.test(piece)) words.push("");
    else words.push(words.pop() + piece.replace(/^(["'])(.*)\1$/s, "$2").replace(/\\(.?)/gs, "$1"));
  }
  return words.filter(Boolean);
}

/** A site's examples have values such as `[budget code]`. Nobody need fill one in for an option that has no effect. */
function isPlaceholder(last: GivenOption | undefined, rest: string[]): boolean {
  const text = [last?.value, ...rest].join(" ");
  return !!last && Object.hasOwn(ignored, last.name) && /^(\[[^\]]*\]|<[^>]*>|\{\{[^}]*\}\})$/.test(text);
}

function settingsIn(line: string, place: string): Setting[] {
  const { options: given, rest } = parseOptions(options, wordsOf(line));
  const [last, stray] = [given.at(-1), rest[0]];
  if (stray === undefined || isPlaceholder(last, rest))
    return given.map((option) => ({ ...option, source: "header", place }));
  if (/^(hetjob|packjob|:)$/i.test(stray))
    throw new UsageError(`${stray}: heterogeneous jobs are not supported; all pods of a job are alike`);
  if (/^\p{Pd}/u.test(stray) && !stray.startsWith("-"))
    throw new UsageError(`"${stray}" starts with a typographic dash; type - or -- in its place`);
  throw new UsageError(
    last
      ? `${last.spelling}: "${stray}" is no option; join a value with = and no spaces, quote one that has spaces, and start a comment with #`
      : `"${stray}" is no option; to turn this line into a comment, start it with ##`,
  );
}

export interface Header {
  given: Setting[];
  /** About lines that look like directives, and that Slurm would pass over too. */
  warnings: string[];
  /** `#PBS` and `#BSUB`, if the header has such lines. */
  foreign: string[];
}

/** The header ends at the first line that is neither blank nor a comment. */
export function readHeader(text: string, file: string): Header {
  const lines = text.split("\n");
  const firstCommand = lines.findIndex((line) => /^\s*[^\s#]/.test(line));
  const header = firstCommand < 0 ? lines : lines.slice(0, firstCommand);
  const given = header.flatMap((line, index) => {
    const [, rest] = directive.exec(line) ?? [];
    const place = `${file}:${index + 1}`;
    return rest === undefined ? [] : at([place], () => settingsIn(rest, place));
  });
  const indented = header.findIndex((line) => /^\s+#SBATCH\s/.test(line));
  const late = lines.findIndex((line, index) => index >= header.length && /^#SBATCH\s/.test(line));
  // A script may write another one, whose header is then in a here-document or a string.
  const isInnerScript = lines.slice(header.length, late).some((line) => /<<|#!/.test(line));
  const warnings = [
    indented >= 0 && `${file}:${indented + 1}: as in Slurm, an indented #SBATCH line has no effect`,
    late >= 0 &&
      !isInnerScript &&
      `${file}:${late + 1}: as in Slurm, #SBATCH lines have no effect after the first command, which is in line ${firstCommand + 1}`,
  ];
  return {
    given,
    warnings: warnings.filter((warning) => warning !== false),
    foreign: [...new Set(header.flatMap((line) => /^#(?:PBS|BSUB)(?=\s)/.exec(line) ?? []))],
  };
}
