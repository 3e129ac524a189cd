import type { Container } from "../../../kube/objects.ts";
import { shellName } from "../../../schema/fields.ts";
import type { Job, Replica } from "./job.ts";

/** Turns a container's `command` and `args` into the work of a MiniCluster, with Kubernetes's `$(NAME)` references kept. */

/** What one kind of pod runs. The words and the values still have their references. */
export interface Program {
  words: string[];
  /** The variables that only this kind of pod has. */
  variables?: Record<string, string>;
}

/** The words of a container that has a `command`, or whose `args` are a program for the image's ENTRYPOINT to run. */
export function wordsOf({ command = [], args = [] }: Container): string[] {
  return [...command, ...args];
}

export function usesEntrypoint({ command }: Container): boolean {
  return !command?.length;
}

/** Muster's agent must start the program, and Kubernetes tells nobody what an image's ENTRYPOINT is. */
export function requireProgram(job: Job, { main, mainPath }: Replica): void {
  const [first = ""] = wordsOf(main);
  if (!usesEntrypoint(main) || (/^[^\s-]\S*$/.test(first) && !/\.(py|json|ya?ml)$|=/.test(first))) return;
  job.refuse(
    first ? [...mainPath, "args"] : mainPath,
    `${first ? "is for" : "runs"} the image's own program, which Muster cannot look up; add it as command. \`docker inspect -f '{{.Config.Entrypoint}} {{.Config.Cmd}}' ${main.image}\` shows it`,
  );
}

/** A piece of a word: plain text, or a variable. A variable that is not `isCertain` stays as it was written if the pod lacks it. */
type Piece = string | { name: string; isCertain: boolean };

function quote(text: string): string {
  return /^[\w@%+:,./-][\w@%+:,./=-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Reads the references in the words of a pod that has these variables, as Kubernetes does. */
export class References {
  readonly #names: Set<string>;

  /** `hasMore` says that the pod has variables whose names are in a ConfigMap or a Secret. */
  constructor(
    names: string[],
    private readonly hasMore: boolean,
  ) {
    this.#names = new Set(names);
  }

  /** The word as the program gets it, unless it has a reference. */
  textOf(word: string): string | undefined {
    const pieces = this.#piecesOf(word);
    return pieces.every((piece) => typeof piece === "string") ? pieces.join("") : undefined;
  }

  /** The word for a POSIX shell, which fills in its references. */
  shellWordOf(word: string): string {
    const written = this.#piecesOf(word).map((piece) => {
      if (typeof piece === "string") return quote(piece);
      if (!shellName.test(piece.name)) return `"$(printenv ${quote(piece.name)})"`;
      return piece.isCertain ? `"$${piece.name}"` : `"\${${piece.name}-\\$(${piece.name})}"`;
    });
    return written.join("") || "''";
  }

  /** Kubernetes and the operators add variables of their own, whose names are in upper case. `$(hostname)` is for a shell. */
  #piecesOf(word: string): Piece[] {
    const pieces: Piece[] = [];
    for (const text of word.split(/(\$\$|\$\([^)$]*\))/).filter(Boolean)) {
      const name = /^\$\((.*)\)$/s.exec(text)?.[1] ?? "";
      const isCertain = this.#names.has(name);
      const literal = text === "$$" ? "$" : text;
      if (isCertain || (this.hasMore ? shellName : /^[A-Z_][A-Z\d_]*$/).test(name))
        pieces.push({ name, isCertain });
      else pieces.push(typeof pieces.at(-1) === "string" ? (pieces.pop() as string) + literal : literal);
    }
    return pieces;
  }
}

function linesOf({ words, variables = {} }: Program, references: References): string[] {
  const exports = Object.entries(variables).map(
    ([name, value]) => `export ${name}=${references.shellWordOf(value)}`,
  );
  return [...exports, `exec ${words.map((word) => references.shellWordOf(word)).join(" ")}`];
}

/**
 * The fields of the main container that run `program`, or `inLead` in the lead if that is given. They are plain `args`
 * where that is enough, and otherwise a script.
 */
export function workFields(
  references: References,
  program: Program,
  inLead = program,
): { args?: string[]; rawScript?: string } {
  const [lines, leadLines] = [linesOf(program, references), linesOf(inLead, references)];
  if (lines.join() !== leadLines.join()) {
    const block = (each: string[]): string => each.map((line) => `  ${line}\n`).join("");
    return {
      rawScript: `#!/bin/sh\nif [ "$MUSTER_POD" = 0 ]; then\n${block(leadLines)}else\n${block(lines)}fi\n`,
    };
  }
  const args = program.words.map((word) => references.textOf(word));
  return lines.length === 1 && args.every((word) => word !== undefined)
    ? { args }
    : { rawScript: `#!/bin/sh\n${lines.join("\n")}\n` };
}
