import { indexLinePrefix, parseLineIndex, type Writer } from "../../protocol/line-index.ts";

export const indexLine = new RegExp(`^${indexLinePrefix}`);

type Write = (line: Buffer, task: number | undefined) => void;

/** Holds the lines of a log until the index that describes them comes, and then passes each on with its task. */
export class LineIndexReader {
  /** How many lines had no index. They are passed on as no task's. */
  unknownLines = 0;
  #held: Buffer[] = [];
  #isAtStart = true;

  constructor(private readonly write: Write) {}

  add(line: Buffer): void {
    const { length } = indexLinePrefix;
    const index =
      line.toString("latin1", 0, length) === indexLinePrefix && line.toString("latin1", length).trimEnd();
    if (index) this.finish(index);
    else this.#held.push(line);
  }

  /** Takes the index of the lines so far. That of the last lines is in the report of a lead that has ended. */
  finish(index = ""): void {
    const runs = parseLineIndex(index);
    const held = this.#held.splice(0);
    const unfinished = held.at(-1)?.at(-1) === 10 ? undefined : held.pop();
    // Only the start of the log may be missing. Any other difference would give lines to the wrong task.
    let missing = runs.reduce((sum, { lines }) => sum + lines, 0) - held.length;
    const fits = missing === 0 || (missing > 0 && this.#isAtStart);
    this.#isAtStart = false;
    let at = 0;
    for (const { writer, lines } of fits ? runs : []) {
      const skipped = Math.min(missing, lines);
      missing -= skipped;
      for (const end = at + lines - skipped; at < end; at++) this.#pass(held[at]!, writer);
    }
    for (const line of held.slice(at)) this.#pass(line, "?");
    if (unfinished) this.#pass(unfinished, fits ? runs.at(-1)?.writer : "?");
  }

  #pass(line: Buffer, writer: Writer = "?"): void {
    if (writer === "?") this.unknownLines++;
    this.write(line, typeof writer === "number" ? writer : undefined);
  }
}
