import { posix } from "node:path";
import { type SimpleCommand, simpleCommandsOf } from "./shell.ts";

/** An MPIJob's worker starts sshd, or only stays up. Muster needs neither, so this finds what else the worker's command does. */

export type WorkerCommand =
  /** `words` do the rest, and then end. A script's `ulimit` lines are in `limits` too, since sshd passed those on. */
  | { type: "setup"; words: string[]; limits: string[] }
  | { type: "nothing" }
  /** The command ends with this program, which may never end, or may start sshd out of sight. */
  | { type: "unknown"; program: string };

const idleLoop = /\bwhile\s+(?:true|:)\s*[;\n]\s*do\s+sleep\s+\w+\s*[;\n]\s*done\b/g;
const staysUp =
  /^(sshd\b|\$\((which|command -v) sshd\)|service sshd? (re)?start|sshd? (re)?start|sleep (inf|\d+[dh]|\d{4,})|tail -[fF] \/dev\/null|wait$)/;
const sshPath = /^(\/etc\/ssh|(\/var)?\/run\/sshd)(\/|$)|\/\.ssh(d_config)?(\/|$)/;

/** A command from its program's name on, which is without its folder. */
function lineOf(words: string[]): string {
  const start = words.findIndex((word) => !/^(exec|sudo|nohup|\w+=.*)$/s.test(word));
  const [program = "", ...rest] = words.slice(Math.max(0, start));
  return [program.startsWith("$(") ? program : posix.basename(program), ...rest].join(" ");
}

/** Whether a command only prepares sshd. It could fail here, since the pods have no keys. One with a here-document is kept whole. */
function preparesSsh({ words }: SimpleCommand): boolean {
  if (words.some((word) => word.includes("<<"))) return false;
  const paths = words
    .slice(1)
    .map((word) => word.replace(/^\d?[<>]+/, ""))
    .filter((word) => /^(\/|~|\$\{?HOME)/.test(word) && word !== "/dev/null");
  return (
    /^ssh-(keygen|keyscan|add)\b/.test(lineOf(words)) ||
    (paths.length > 0 && paths.every((path) => sshPath.test(path)))
  );
}

/** `words` are a shell's, and `position` is that of its script. */
function readScript(words: string[], position: number): WorkerCommand {
  const script = words[position]!.replace(idleLoop, "sleep infinity");
  const commands = simpleCommandsOf(script);
  const last = lineOf(commands.at(-1)?.words ?? []);
  if (!staysUp.test(last)) return { type: "unknown", program: last.split(" ")[0]! };
  const needless = commands.filter((each) => staysUp.test(lineOf(each.words)) || preparesSsh(each));
  const kept = commands.filter((each) => !needless.includes(each) && !/^(set|true|:)$/.test(each.words[0]!));
  if (kept.length === 0) return { type: "nothing" };
  const rest = needless.reduceRight(
    (text, { start, end }) => `${text.slice(0, start)}:${text.slice(end)}`,
    script,
  );
  const limits = kept.map((each) => each.words.join(" ")).filter((line) => /^ulimit( [-\w]+)+$/.test(line));
  return { type: "setup", words: words.with(position, rest), limits };
}

export function readWorkerCommand(words: string[]): WorkerCommand {
  if (words.length === 0 || staysUp.test(lineOf(words))) return { type: "nothing" };
  const option = words.findIndex((word) => /^-\w*c\w*$/.test(word));
  const position = option + (words[option + 1] === "--" ? 2 : 1);
  const isShell = words
    .slice(0, Math.max(0, option))
    .some((word) => /^(ba|da|a|z)?sh$/.test(posix.basename(word)));
  if (isShell && position < words.length) return readScript(words, position);
  // A wrapper, such as an entrypoint script, does its work and then runs the rest of its arguments.
  const wrapped = words.findIndex(
    (word, at) => !word.includes("/run/") && staysUp.test(lineOf(words.slice(at))),
  );
  return wrapped > 0
    ? { type: "setup", words: [...words.slice(0, wrapped), "true"], limits: [] }
    : { type: "unknown", program: words[0]! };
}
