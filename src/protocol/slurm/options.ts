/** Reads options as Slurm's commands do, which is by the rules of GNU's `getopt_long`. */

/** A mistake in what the user has given a Slurm command. */
export class UsageError extends Error {}

export interface OptionSyntax {
  /** An `optional` value must be joined to its option, as in `--exclusive=user` or `-K0`. */
  value?: "required" | "optional";
  letter?: string;
  /** Older names, which mean the same. */
  aliases?: string[];
  /** Set for an option that not every Slurm has. An abbreviation stands for it only if it fits no common one. */
  isRare?: boolean;
}

export interface GivenOption<Name extends string = string> {
  name: Name;
  value?: string;
  /** The option as the user spelt it, with no value. */
  spelling: string;
}

type Syntaxes<Name extends string> = Record<Name, OptionSyntax>;

/** Reads a list of options. Each word is a name, with `=` if it needs a value or `?` if it may have one, and any letter and old names after slashes. */
export function syntaxesOf(words: string): Record<string, OptionSyntax> {
  const entries = words.split(/\s+/).map((word): [string, OptionSyntax] => {
    const [, names = "", mark] = /^(.*?)([=?])?$/.exec(word)!;
    const [name = "", ...others] = names.split("/");
    const value = mark && (mark === "=" ? "required" : "optional");
    const letter = others.find(({ length }) => length === 1);
    return [name, { value: value || undefined, letter, aliases: others.filter(({ length }) => length > 1) }];
  });
  return Object.fromEntries(entries);
}

/** A long option may be cut short, as long as it stands for only one. */
function findLong<Name extends string>(syntaxes: Syntaxes<Name>, word: string): Name {
  const spellingsOf = (name: Name): string[] => [name, ...(syntaxes[name].aliases ?? [])];
  const names = Object.keys(syntaxes) as Name[];
  const exact = names.find((name) => spellingsOf(name).includes(word));
  if (exact) return exact;
  const fitting = names.filter((name) => word && spellingsOf(name).some((each) => each.startsWith(word)));
  const common = fitting.filter((name) => !syntaxes[name].isRare);
  const candidates = common.length > 0 ? common : fitting;
  if (candidates.length === 1) return candidates[0]!;
  if (candidates.length === 0) throw new UsageError(`unrecognized option '--${word}'`);
  const possibilities = candidates.map((name) => `'--${name}'`).join(" ");
  throw new UsageError(`option '--${word}' is ambiguous; possibilities: ${possibilities}`);
}

/** Takes one word that begins with a dash from `words`, and the next if that is its value. */
function takeOptions<Name extends string>(syntaxes: Syntaxes<Name>, words: string[]): GivenOption<Name>[] {
  const word = words.shift()!;
  const given = (name: Name, spelling: string, joined: string | undefined): GivenOption<Name> => {
    const { value: kind } = syntaxes[name];
    const value = joined ?? (kind === "required" ? words.shift() : undefined);
    if (kind === "required" && value === undefined)
      throw new UsageError(`option '${spelling}' requires an argument`);
    if (!kind && value !== undefined) throw new UsageError(`option '${spelling}' doesn't allow an argument`);
    return { name, value, spelling };
  };
  const [, long, joined] = /^--([^=]*)(?:=([^]*))?$/.exec(word) ?? [];
  if (long !== undefined) return [given(findLong(syntaxes, long), `--${long}`, joined)];
  const options: GivenOption<Name>[] = [];
  for (let at = 1; at < word.length; at++) {
    const name = (Object.keys(syntaxes) as Name[]).find((each) => syntaxes[each].letter === word[at]);
    if (!name) throw new UsageError(`invalid option -- '${word[at]}'`);
    if (syntaxes[name].value)
      return [...options, given(name, `-${word[at]}`, word.slice(at + 1) || undefined)];
    options.push(given(name, `-${word[at]}`, undefined));
  }
  return options;
}

/** The options at the start of some words, in order, and the words after them. It throws a `UsageError`. */
export function parseOptions<Name extends string>(
  syntaxes: Syntaxes<Name>,
  words: string[],
): { options: GivenOption<Name>[]; rest: string[] } {
  const [options, rest] = [[] as GivenOption<Name>[], [...words]];
  while (/^-./s.test(rest[0] ?? "") && rest[0] !== "--") options.push(...takeOptions(syntaxes, rest));
  return { options, rest: rest[0] === "--" ? rest.slice(1) : rest };
}
