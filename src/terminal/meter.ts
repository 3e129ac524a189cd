import { printable, printStderr } from "./terminal.ts";

/** Formats a size briefly, such as `512 B` or `1.5 GiB`. */
export function byteSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB`;
}

/** A number with its noun, such as "1 file" or "2 files". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Shows how far a transfer is. A terminal gets one line that is redrawn, and a file gets a line every five seconds. */
export class Meter {
  done = 0;
  #isDrawn = false;
  readonly #startedAt = performance.now();
  readonly #timer = setInterval(() => this.#show(), process.stderr.isTTY ? 200 : 5000).unref();

  constructor(
    private readonly activity: string,
    public total = 0,
  ) {}

  stop(): void {
    clearInterval(this.#timer);
    if (this.#isDrawn) process.stderr.write("\x1b[K");
  }

  #show(): void {
    const rate = (this.done * 1000) / (performance.now() - this.#startedAt);
    const amount = `${byteSize(Math.min(this.done, this.total))} of ${byteSize(this.total)}`;
    const text = `${printable(this.activity)}: ${amount}, ${byteSize(Math.round(rate))}/s`;
    if (!process.stderr.isTTY) return printStderr(text);
    this.#isDrawn = true;
    process.stderr.write(`\x1b[K${text.slice(0, process.stderr.columns - 1)}\r`);
  }
}
