import type { CommandLine } from "../../../../controller/command-line.ts";
import { parseExport } from "../../../../protocol/slurm/values.ts";
import type { Job } from "./job.ts";
import { options } from "./options.ts";
import { readCommandLine, type Setting } from "./settings.ts";

function withoutValues(exported: string): string {
  const { isAll, named } = parseExport(exported);
  return [...(isAll ? ["ALL"] : []), ...named.map(([name]) => name)].join() || "NONE";
}

function wordOf({ name, value }: Setting): string {
  if (value === undefined || !options[name].value) return `--${name}`;
  return `--${name}=${name === "export" ? withoutValues(value) : value}`;
}

/** The command for the job's record. What this shell's variables have set is spelt out, since another may lack them. */
export function commandLineOf({ settings, image }: Job, words: string[]): CommandLine {
  const given = settings.all.filter(({ source }) => source !== "header").map(wordOf);
  const isImageNamed = settings.has("image") || settings.has("container-image");
  return {
    name: "sbatch",
    options: isImageNamed ? given : [`--image=${image}`, ...given],
    operands: readCommandLine(words).rest,
  };
}
