import { InvalidArgumentError } from "commander";
import { type GivenOption, parseOptions, UsageError } from "../../../../protocol/slurm/options.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { type OptionName, options } from "./options.ts";

export type Variables = Record<string, string | undefined>;

/** An option, and where it was given. */
export interface Setting extends GivenOption<OptionName> {
  source: "header" | "variable" | "command line";
  /** `FILE:LINE`, for one from the header. */
  place?: string;
}

/** Runs a reader, and turns its complaint into one that says where the mistake is. */
export function at<T>(places: (string | undefined)[], read: () => T): T {
  try {
    return read();
  } catch (cause) {
    if (!(cause instanceof UsageError || cause instanceof InvalidArgumentError)) throw cause;
    throw new InputError([...places.filter(Boolean), cause.message].join(": "), { cause });
  }
}

/** The options of the command line, and the words after them: the script and its arguments. */
export function readCommandLine(words: string[]): { given: Setting[]; rest: string[] } {
  const { options: given, rest } = at([], () => parseOptions(options, words));
  if (rest[0] === ":")
    throw new InputError("heterogeneous jobs are not supported; all pods of a job are alike");
  return { given: given.map((option) => ({ ...option, source: "command line" })), rest };
}

/** The options that `SBATCH_*` variables set. One that takes no value is off if its variable says so. */
export function readVariables(variables: Variables): Setting[] {
  return (Object.keys(options) as OptionName[]).flatMap((name): Setting[] => {
    const { variable: spelling = "", value: kind } = options[name];
    const value = variables[spelling];
    const isOff = kind === "required" ? !value : value === undefined || /^(0|no|false)$/i.test(value);
    return isOff ? [] : [{ name, value, spelling, source: "variable" }];
  });
}

/** All options of a job. The last of a name counts, so they come in the order header, variables, command line. */
export class Settings {
  constructor(readonly all: Setting[]) {}

  /** The last setting of any of these options. */
  last(...names: OptionName[]): Setting | undefined {
    return this.all.findLast(({ name }) => names.includes(name));
  }

  has(name: OptionName): boolean {
    return !!this.last(name);
  }

  /** An option's value, unless that is empty. */
  text(name: OptionName): string | undefined {
    return this.last(name)?.value || undefined;
  }

  /** Parses an option's value, if it is given. An error names the option and its place. */
  read<T>(name: OptionName, parse: (text: string) => T): T | undefined {
    const setting = this.last(name);
    return setting && at([setting.place, setting.spelling], () => parse(setting.value ?? ""));
  }

  /** Throws, if the option is given. */
  refuse(name: OptionName, reason: string): void {
    this.read(name, () => {
      throw new UsageError(reason);
    });
  }
}
