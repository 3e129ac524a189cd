/**
 * Finds what a shell script runs and reads, well enough to warn of a mistake. It follows quotes, comments and
 * here-documents, and nothing of the script's logic.
 */

/** Makes quoted text into one word that starts no command, and keeps its references to variables. */
function flatten(text: string): string {
  return text.replace(/\\.|[\s;&|()`~'"]/gs, ".");
}

const codePiece =
  /\\.|\$'(?:\\.|[^'\\])*'|'[^']*'|(?<![^\s;&|(])#[^\n]*|<<<|<<-?[ \t]*["'\\]?[A-Za-z_][\w.-]*["']?|\$\(|./sy;
const quotedPiece = /\\.|\$\(|./sy;

/** Reads the body of the here-document that `start` has announced, from the line at `at`. */
function hereDocument(script: string, at: number, start: string): { code: string; end: number } {
  const word = start.replace(/^<<-?|[\s"'\\]/g, "").replaceAll(".", "\\.");
  const last = new RegExp(`^\\s?\\t*${word}[ \\t]*$`, "gm");
  last.lastIndex = at;
  const found = last.exec(script);
  // With no such line, the sign was a shift in arithmetic.
  if (!found) return { code: "", end: at };
  return {
    code: /["'\\]/.test(start) ? "" : `.${flatten(script.slice(at, found.index))}\n`,
    end: last.lastIndex,
  };
}

/** A script without its comments, and without the text that the shell takes literally. */
function codeOf(script: string): string {
  /** The signs that close the quotes and brackets which are open. */
  const open: string[] = [];
  const announced: string[] = [];
  let code = "";
  for (let at = 0; at < script.length; ) {
    const isQuoted = open.at(-1) === '"';
    const pattern = isQuoted ? quotedPiece : codePiece;
    pattern.lastIndex = at;
    const [piece] = pattern.exec(script)!;
    at += piece.length;
    if (piece === open.at(-1)) open.pop();
    else if (piece === '"') open.push(piece);
    else if (piece === "$(" || (piece === "(" && !isQuoted)) open.push(")");
    if (isQuoted) code += piece === "$(" ? piece : flatten(piece);
    else if (/^<<[^<]/.test(piece)) announced.push(piece);
    else if (piece === "\\\n") code += " ";
    else if (!piece.startsWith("#") || (piece === "#" && /\S/.test(script[at - 2] ?? "")))
      code += /^(\\|\$?'|")/.test(piece) ? "." : piece;
    for (const start of piece === "\n" && !isQuoted ? announced.splice(0) : []) {
      const body = hereDocument(script, at, start);
      [code, at] = [code + body.code, body.end];
    }
  }
  return code;
}

/** The words that may stand before a command's name. */
const leadingWord =
  /^(if|then|else|elif|do|while|until|time|exec|eval|env|nohup|timeout|nice|[!{]|-.*|\d+[smh]?|\w+=.*|\/\S*\/(time|env))$/;

export interface ShellUse {
  /** The names of the programs that it runs, without their folders. */
  programs: Set<string>;
  /** The variables that it reads with no default, and that it has not set. */
  needs: string[];
  /** The variables that it reads with a default, and that it has not set. */
  accepts: string[];
  /** The variables and programs of which it asks whether they exist. */
  probes: Set<string>;
  usesHome: boolean;
}

/** A script in another language uses nothing that can be seen here. */
export function shellUseOf(script: string): ShellUse {
  const code = /^\s*#!(?!.*\b(ba|da|z|k|t?c)?sh\b)/.test(script) ? "" : codeOf(script);
  const find = (pattern: RegExp): { name: string; index: number }[] =>
    [...code.matchAll(pattern)].flatMap(({ 1: names = "", index }) =>
      (names.match(/\b[A-Za-z_]\w*/g) ?? []).map((name) => ({ name, index })),
    );
  const probes = find(/(?:\s-[nz] +\.?\$\{?|\s-v +|\b(?:which|type|hash) +)(\w+)/g);
  // An assignment counts from its end, since its value may read the variable.
  const sets = [
    ...[...code.matchAll(/(?<![^\s;&|(])(\w+)=(?=([^\s;]*))/g)].map(({ 1: name, 2: value = "", index }) => ({
      name,
      index: index + name!.length + value.length,
    })),
    ...find(/\b(?:for|setenv|set|getopts +\S+) +(\w+)/g),
    ...find(/\b(?:read|local|declare|mapfile|readarray) ([^\n;<|=]*)/g),
    ...find(/\$\{(\w+):?=/g),
    ...probes.map(({ name }) => ({ name, index: -1 })),
  ];
  const firstSet = new Map(sets.sort((a, b) => b.index - a.index).map(({ name, index }) => [name, index]));
  const reads = [
    ...find(/\$(\w+)/g),
    ...find(/\$\{[#!]?(\w+)\b(?!:?[-=+])/g),
    ...find(/\(\(([^()\n]*)/g).filter(({ name }) => !new RegExp(`\\{${name}:?[-=+]`).test(code)),
  ];
  const needs = reads.filter(({ name, index }) => index < (firstSet.get(name) ?? Infinity));
  const commands = code.split(/[\n;&|()`]/).map((line) => line.trim().split(/\s+/));
  return {
    programs: new Set(
      commands.map((words) => words.find((word) => !leadingWord.test(word))?.replace(/.*\//, "") ?? ""),
    ),
    needs: [...new Set(needs.sort((a, b) => a.index - b.index).map(({ name }) => name))],
    accepts: [...find(/\$\{(\w+):?[-=+]/g), ...probes].flatMap(({ name, index }) => {
      const firstAssignment = Math.min(
        ...sets.flatMap((set) => (set.name === name && set.index >= 0 ? set.index : [])),
      );
      return index <= firstAssignment ? name : [];
    }),
    probes: new Set(probes.map(({ name }) => name)),
    usesHome: needs.some(({ name }) => name === "HOME") || /[\s=:]~\//.test(code),
  };
}
