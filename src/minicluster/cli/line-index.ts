import { logMarks } from "../../protocol/entrypoint.ts";
import { indexLinePrefix, parseLineIndex, type Writer } from "../../protocol/line-index.ts";

export const indexLine = new RegExp(`^${indexLinePrefix}`);

type Write = (line: Buffer, task: number | undefined) => void;

/** The rest of a line that ends with this mark. It is unset for any other line. */
export function textBefore(mark: string, line: Buffer): Buffer | undefined {
  const at = line.length - mark.length;
  return at >= 0 && line.toString("latin1", at) === mark ? line.subarray(0, at) : undefined;
}

/** Holds the lines of a log until the index that describes them comes, and then passes each on with its task. */
export class LineIndexReader {
  /** How many lines had no index. They are passed on as no task's. */
  unknownLines = 0;
  #held: Buffer[] = [];
  #isAtStart = true;
  /** What the image's ENTRYPOINT has printed since the agent's end. */
  #epilogue: Buffer[] | undefined;

  constructor(private readonly write: Write) {}

  add(line: Buffer): void {
    if (this.#epilogue) return void this.#epilogue.push(line);
    const beforeStart = this.#isAtStart && textBefore(logMarks.start, line);
    if (beforeStart) return this.#passPrologue(beforeStart);
    const beforeEnd = textBefore(logMarks.end, line);
    if (beforeEnd) this.#epilogue = [];
    if (beforeEnd) return void (beforeEnd.length > 0 && this.#held.push(beforeEnd));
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
    for (const line of this.#epilogue?.splice(0) ?? []) this.#pass(line, "-");
  }

  /** What the image's ENTRYPOINT printed before the agent's start is no task's. */
  #passPrologue(unfinished: Buffer): void {
    this.#isAtStart = false;
    for (const line of [...this.#held.splice(0), unfinished]) if (line.length > 0) this.#pass(line, "-");
  }

  #pass(line: Buffer, writer: Writer = "?"): void {
    if (writer === "?") this.unknownLines++;
    this.write(line, typeof writer === "number" ? writer : undefined);
  }
}
