import type { Command } from "commander";
import type { CommandLine } from "../controller/command-line.ts";

/** The second names of options, which the record gives under their first. */
const mainNames: Record<string, string> = { "--job-name": "--name" };

/**
 * Gives a command's flags the field `commandLine`. The options are taken from the parser, so each has one spelling, and
 * the value of `--env` is left out however it was written.
 */
export function noteCommandLine(command: Command): Command {
  const options: string[] = [];
  for (const option of command.options) {
    const flag = mainNames[option.long!] ?? option.long!;
    command.on(`option:${option.name()}`, (value?: string | null) => {
      const shown = flag === "--env" ? value?.split("=")[0] : value;
      options.push(typeof shown === "string" ? `${flag}=${shown}` : flag);
    });
  }
  return command.hook("preAction", () => {
    const line: CommandLine = { name: command.name(), options, operands: command.args };
    command.setOptionValue("commandLine", line);
  });
}
