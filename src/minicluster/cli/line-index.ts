/** Reads the line index, which says which task wrote which lines of a lead's log. `pod/line-index.sh` has the format. */

export const indexLine = /^muster: line index: /;

type Write = (line: Buffer, task: number | undefined) => void;

/** Holds the lines of a log until the index that describes them comes, and then passes each on with its task. */
export class LineIndexReader {
  /** How many lines had no index. They are passed on as no task's. */
  unknownLines = 0;
  #held: Buffer[] = [];
  #isAtStart = true;

  constructor(private readonly write: Write) {}

  add(line: Buffer): void {
    const index = indexLine.test(line.toString("latin1", 0, 20)) && line.toString("latin1", 20).trimEnd();
    if (index) this.finish(index);
    else this.#held.push(line);
  }

  /** Takes the index of the lines so far. That of the last lines is in the report of a lead that has ended. */
  finish(index = ""): void {
    const runs = index.endsWith(".") ? [...index.matchAll(/(\d+|[-?]):(\d+),/g)] : [];
    const held = this.#held.splice(0);
    const unfinished = held.at(-1)?.at(-1) === 10 ? undefined : held.pop();
    // Only the start of the log may be missing. Any other difference would give lines to the wrong task.
    let missing = runs.reduce((sum, [, , count]) => sum + Number(count), 0) - held.length;
    const fits = missing === 0 || (missing > 0 && this.#isAtStart);
    this.#isAtStart = false;
    let at = 0;
    for (const [, task, count] of fits ? runs : []) {
      const skipped = Math.min(missing, Number(count));
      missing -= skipped;
      for (const end = at + Number(count) - skipped; at < end; at++) this.#pass(held[at]!, task);
    }
    for (const line of held.slice(at)) this.#pass(line, "?");
    if (unfinished) this.#pass(unfinished, fits ? runs.at(-1)?.[1] : "?");
  }

  #pass(line: Buffer, task = "?"): void {
    if (task === "?") this.unknownLines++;
    this.write(line, /\d/.test(task) ? Number(task) : undefined);
  }
}
