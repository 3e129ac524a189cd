/**
 * The line index says which task wrote which lines of the lead's log, so that the CLI can still tell once the lead has
 * ended. It is a list of runs, each `TASK:LINES,`, and ends with a full stop. TASK is `-` for none, and `?` if it is not
 * known. The report has the index of the last lines. An index that outgrows the report goes to the log, below the lines
 * that it describes.
 */

export const indexLinePrefix = "muster: line index: ";

export type Writer = number | "-" | "?";

export interface Run {
  writer: Writer;
  lines: number;
}

/** The most bytes of an index. */
const room = 1200;

function formatRun({ writer, lines }: Run): string {
  return `${writer}:${lines},`;
}

/** The runs of an index. One that was cut short has none. */
export function parseLineIndex(index: string): Run[] {
  return Array.from(index.endsWith(".") ? index.matchAll(/(\d+|[-?]):(\d+),/g) : [], ([, writer, lines]) => ({
    writer: writer === "-" || writer === "?" ? writer : Number(writer),
    lines: Number(lines),
  }));
}

export class LineIndex {
  /** The runs that have ended, as text, and the one that goes on. */
  #ended = "";
  #current: Run = { writer: "-", lines: 0 };
  #lastWriter: Writer | undefined;

  get isFull(): boolean {
    return this.#ended.length > room;
  }

  add(writer: Writer, lines: number): void {
    this.#lastWriter = writer;
    if (writer !== this.#current.writer && lines > 0) this.#endRun(writer);
    this.#current.lines += lines;
  }

  /** Empties the index, and returns it as a line for the log. */
  takeLine(): string {
    this.#endRun("-");
    const line = `${indexLinePrefix}${this.#ended}.\n`;
    this.#ended = "";
    return line;
  }

  /** Makes room by no longer knowing who wrote the older half of the lines. */
  forgetOlderHalf(): void {
    const cut = this.#ended.indexOf(",", this.#ended.length - room / 2) + 1;
    const lines = parseLineIndex(`${this.#ended.slice(0, cut)}.`).reduce((sum, run) => sum + run.lines, 0);
    this.#ended = formatRun({ writer: "?", lines }) + this.#ended.slice(cut);
  }

  /** The index for the report. Its last run has no lines, and names the writer of a last line with no line break. */
  finish(): string | undefined {
    if (this.#lastWriter === undefined) return undefined;
    this.#endRun("-");
    if (this.#ended.length > room + 100) this.forgetOlderHalf();
    return `${this.#ended}${formatRun({ writer: this.#lastWriter, lines: 0 })}.`;
  }

  #endRun(next: Writer): void {
    if (this.#current.lines > 0) this.#ended += formatRun(this.#current);
    this.#current = { writer: next, lines: 0 };
  }
}
