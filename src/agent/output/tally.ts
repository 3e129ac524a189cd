import { lineBreak, textOf } from "../../protocol/bytes.ts";
import { host } from "../system/host.ts";
import { now } from "../system/loop.ts";

const longestTail = 200;

/** How much one stream of a process has printed, and what it printed last, for `muster top`. */
export class Tally {
  lines = 0;
  /** When the stream last had output. It is 0 until it has any. */
  at = 0;
  #tail = "";

  add(bytes: Uint8Array): void {
    this.lines += host.count(bytes, lineBreak);
    this.at = now();
    this.#tail = (this.#tail + textOf(bytes.subarray(-longestTail))).slice(-longestTail);
  }

  /** A progress bar's last drawing counts as a line. */
  get lastLine(): string {
    return this.#tail.split(/[\r\n]/).findLast((line) => /[^ \t]/.test(line)) ?? "";
  }
}
