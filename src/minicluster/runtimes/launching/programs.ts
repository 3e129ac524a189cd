/** Finds out which programs a command runs, before it starts. This is no parser of bash, so it misses a name that is computed. */

export interface Programs {
  /** The command's own program comes first. */
  names: string[];
  /** Every word of the commands that were found. */
  words: string[];
}

const beforeProgram = /^([A-Za-z_]\w*=[^]*|-.*|\d+|[{!]|if|then|else|do|exec|time|env|nice|nohup|stdbuf)$/;
const environmentManagers = /(^|\/)(uv|poetry|pixi|pdm|hatch|pipenv|conda|mamba|micromamba)$/;
const shells = /(^|\/)(ba|da|z)?sh$/;

/** Adds the programs of one simple command, and returns the words that follow its program. */
function addCommand(command: string[], programs: Programs): string[] {
  const start = command.findIndex((word) => !beforeProgram.test(word));
  let words = start < 0 ? [] : command.slice(start);
  programs.words.push(...words.slice(0, 1000));
  const isAccelerate = words.some((word, at) => /(^|\/)accelerate$/.test(word) && words[at + 1] === "launch");
  // The program follows the options of `uv run` and its like, and any word after them may be an option's value.
  if (environmentManagers.test(words[0] ?? "") && words[1] === "run") {
    const script = words.findIndex((word) => word.endsWith(".py"));
    programs.names.push(words[0]!, ...words.slice(2, script < 0 ? 100 : script));
    words = script < 0 ? [] : words.slice(script);
  }
  const name = /(^|\/)python[^/]*$/.test(words[0] ?? "") && words[1] === "-m" ? words[2] : words[0];
  if (name) programs.names.push(name);
  if (isAccelerate) programs.names.push("accelerate-launch");
  return words.slice(1);
}

/**
 * The command's program and, if that runs a shell script, the programs that the script names. `readScript` gives the
 * start of a file, which it looks for on the PATH if `isProgram` is set.
 */
export function listPrograms(
  args: string[],
  readScript: (name: string, isProgram: boolean) => string | undefined,
): Programs {
  const programs: Programs = { names: [], words: [] };
  const [first = "", second] = addCommand(args, programs);
  const [name = ""] = programs.names;
  let script: string | undefined;
  if (shells.test(name)) script = /^-.*c$/.test(first) ? second : readScript(first, false);
  else {
    const text = readScript(name, true) ?? "";
    script = /^#!.*[/ ](ba|da|z)?sh( |\n|$)/.test(text) ? text : undefined;
  }
  const commands = (script ?? "")
    .replaceAll("\\\n", " ")
    .replace(/(^|[ \t])#.*/gm, "")
    .split(/[;&|()`\n]/);
  for (const command of commands) addCommand(command.split(/[ \t]+/).filter(Boolean), programs);
  return programs;
}

/** Whether the last name of any of the programs matches, as a whole. */
export function runsAny({ names }: Programs, pattern: string): boolean {
  const expression = new RegExp(`(^|/)(${pattern})$`);
  return names.some((name) => expression.test(name));
}
