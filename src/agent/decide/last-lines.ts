import type { StreamNumber } from "../../protocol/output.ts";
import { longestQuote } from "../../protocol/report.ts";

/** How much of a task's output, and of its standard error alone, is remembered. */
export const rememberedBytes = 2000;
const rememberedErrorBytes = 500;
/** An error that came longer than this before the last output is not taken for the task's last words. */
const recentMs = 5000;

function withoutFirstLine(text: string): string {
  return text.slice(text.indexOf("\n") + 1);
}

function withoutLastBreak(text: string): string {
  return text.replaceAll("\0", "").replace(/\n$/, "");
}

/** The end of one task's output, for the report. */
export class LastLines {
  #text = "";
  #at = 0;
  #error = "";
  #errorAt = 0;

  add(stream: StreamNumber, text: string, now: number): void {
    [this.#text, this.#at] = [(this.#text + text).slice(-rememberedBytes), now];
    if (stream === 2) [this.#error, this.#errorAt] = [(this.#error + text).slice(-rememberedErrorBytes), now];
  }

  /** A last error overtakes what is still on its way of standard output, and is added again if that has pushed it out. */
  quote(): string {
    let text = withoutLastBreak(this.#text);
    let error = withoutLastBreak(this.#error);
    if (this.#error.length === rememberedErrorBytes) error = withoutFirstLine(error);
    const isPushedOut = !text.slice(100 - longestQuote).includes(error.slice(error.lastIndexOf("\n") + 1));
    if (isPushedOut && this.#at - this.#errorAt <= recentMs) text += `\n${error}`;
    return text.length < longestQuote ? text : withoutFirstLine(text.slice(1 - longestQuote));
  }
}
