import { Writable } from "node:stream";

/** A stream that keeps only the last lines that are written to it. */
class LastLines extends Writable {
  #lines: string[] = [];

  constructor(private readonly count: number) {
    super();
  }

  override _write(chunk: Buffer, _: BufferEncoding, written: () => void): void {
    const unfinished = this.#lines.at(-1)?.endsWith("\n") ? "" : (this.#lines.pop() ?? "");
    for (const line of (unfinished + chunk.toString("latin1")).match(/[^\n]*\n|[^\n]+/g) ?? [])
      this.#lines.push(line);
    if (this.#lines.length > 2 * this.count + 1000) this.#lines = this.#lines.slice(-this.count - 1);
    written();
  }

  get text(): Buffer {
    return Buffer.from(this.#lines.slice(Math.max(0, this.#lines.length - this.count)).join(""), "latin1");
  }
}

/** Calls `print` with standard output, or else prints only the last `tail` lines of what it writes. */
export async function printTail<T>(
  tail: number | undefined,
  print: (output: Writable) => Promise<T>,
): Promise<T> {
  if (tail === undefined) return print(process.stdout);
  const last = new LastLines(tail);
  const result = await print(last);
  process.stdout.write(last.text);
  return result;
}
