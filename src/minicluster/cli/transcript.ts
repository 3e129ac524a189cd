/** How much of the latest output is remembered, to find the same place in the container's log. */
const rememberedBytes = 4096;
const comparedLines = 30;
const newline = 10;

export function countLines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(newline); at >= 0; at = bytes.indexOf(newline, at + 1)) count++;
  return count;
}

/** The end of a line, without its line break. A container's log drops the carriage return of one. */
function endOf(line: string): string {
  return line.replace(/\r*\n?$/, "").slice(-rememberedBytes / 2);
}

/** What has been printed of one lead's output, with the two streams merged as they are in its log. */
export class Transcript {
  /** The number of whole lines so far, including those that were reported as missing. */
  lines = 0;
  /** The length of the line that is not yet finished. */
  unfinishedBytes = 0;
  #first = "";
  #recent = "";
  #unfinished = "";

  add(bytes: Buffer): void {
    const end = bytes.lastIndexOf(newline) + 1;
    const text = (from: number, to: number): string =>
      bytes.toString("latin1", Math.max(from, to - rememberedBytes), to);
    if (end > 0) {
      if (this.lines === 0) this.#first = endOf(this.#unfinished + text(0, bytes.indexOf(newline)));
      this.lines += countLines(bytes);
      this.#recent += this.#unfinished + text(0, end);
      if (this.#recent.length > 2 * rememberedBytes || end > rememberedBytes)
        this.#recent = this.#recent.slice(-rememberedBytes);
      this.#unfinished = "";
      this.unfinishedBytes = 0;
    }
    this.#unfinished = (this.#unfinished + text(end, bytes.length)).slice(-rememberedBytes);
    this.unfinishedBytes += bytes.length - end;
  }

  /** Moves on to a later line, past output that is missing. */
  skipTo(lines: number): void {
    this.lines = lines;
    this.unfinishedBytes = 0;
    this.#recent = this.#unfinished = "";
  }

  /** The last whole lines, as Latin-1. Each may lack its beginning. */
  #lastLines(): string[] {
    return this.#recent.split("\n").slice(0, -1).slice(-comparedLines).map(endOf);
  }

  /** Whether each line of this text is among the last that were printed. */
  endsWithLinesOf(text: string): boolean {
    const last = [...this.#lastLines(), this.#unfinished].join("\n");
    const lines = Buffer.from(text).toString("latin1").split("\n");
    return lines.every((line) => last.includes(endOf(line)));
  }

  /**
   * Makes a function that is given each line of the log in turn. The last line for which it returns true is the
   * last one that was printed whole.
   *
   * The log may have lost its beginning, and may hold lines that were written straight to the terminal, so the
   * place is found by its text. Where the text repeats, the place nearest to the count of lines is taken. That
   * may leave lines out, which the lead's own count then shows, but it prints none twice.
   */
  finder(): (line: Buffer) => boolean {
    const wanted = this.#lastLines();
    const seen: string[] = [];
    let number = 0;
    let hasBeginning = false;
    let nearest = Number.POSITIVE_INFINITY;
    const matches = (): boolean =>
      (!hasBeginning || seen.length >= wanted.length) &&
      seen.every((line, at) => {
        const index = wanted.length - seen.length + at;
        return index === 0 ? line.endsWith(wanted[0]!) : line === wanted[index];
      });
    return (line) => {
      if (line.at(-1) !== newline || this.lines === 0) return false;
      seen.push(endOf(line.toString("latin1", Math.max(0, line.length - rememberedBytes))));
      if (++number === 1) hasBeginning = seen[0] === this.#first;
      if (seen.length > wanted.length) seen.shift();
      const distance = Math.abs(number - this.lines);
      if (distance < nearest && matches()) {
        nearest = distance;
        return true;
      }
      // A log that has its beginning but not this text is behind what was printed.
      return hasBeginning && nearest === Number.POSITIVE_INFINITY && number <= this.lines;
    };
  }
}
