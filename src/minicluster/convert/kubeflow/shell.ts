/** Finds the simple commands of a shell script. That is enough to replace one of them, and to leave the script's structure as it is. */

export interface SimpleCommand {
  /** Where it is in the script. */
  start: number;
  end: number;
  /** Its words and redirections, without their quotes. */
  words: string[];
}

/** A word goes on through quotes, substitutions, and the `&` of a redirection. */
const word = String.raw`(?:\\[^\n]|'[^']*'|"(?:\\[^]|[^"\\])*"|\$\((?:[^()]|\([^()]*\))*\)|\x60[^\x60]*\x60|[<>]&|&>|[^\s;&|()'"\\\x60])+`;
const token = new RegExp(String.raw`(?:[ \t\r]|\\\n)+|#[^\n]*|(${word})|([^])`, "y");
/** These words are the shell's own where a command could begin. */
const reserved = /^(if|then|elif|else|fi|while|until|do|done|esac|[!{}])$/;

/** Where the body of a here-document ends, if a line that has just ended began one. */
function skipHereDocument(script: string, line: string, from: number): number {
  const tag = /(?<!<)<<-?\s*\\?['"]?(\w+)/.exec(line)?.[1];
  const end = tag ? new RegExp(String.raw`^\t*${tag}$`, "m").exec(script.slice(from)) : undefined;
  return end ? from + end.index + end[0].length : from;
}

export function simpleCommandsOf(script: string): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  let current: SimpleCommand | undefined;
  for (let at = 0, lineStart = 0; at < script.length; ) {
    token.lastIndex = at;
    const [text, found, operator] = token.exec(script)!;
    const start = at;
    at += text.length;
    if (operator) current = undefined;
    if (operator === "\n") lineStart = at = skipHereDocument(script, script.slice(lineStart, start), at);
    if (!found || (!current && reserved.test(found))) continue;
    if (!current) commands.push((current = { start, end: at, words: [] }));
    current.words.push(found.replace(/['"]/g, ""));
    current.end = at;
  }
  return commands;
}
