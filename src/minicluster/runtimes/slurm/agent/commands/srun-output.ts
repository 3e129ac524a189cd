import { resolvePath, withFile, writeAll } from "../../../../../agent/system/files.ts";
import { host } from "../../../../../agent/system/host.ts";
import { textOf } from "../../../../../protocol/bytes.ts";
import type { StreamNumber } from "../../../../../protocol/output.ts";
import { expandFileName, type Writer } from "../file-names.ts";
import { openOutput } from "./script.ts";
import type { SrunOptions } from "./srun-options.ts";

/** A path, a descriptor of `srun`'s own, or nothing for output that is discarded. */
type Target = string | number | undefined;

/** Writes the tasks' output where `--output` and `--error` say. All files are in the lead, whichever pod a task is in. */
export class StepOutput {
  /** For each task, the targets of its two streams. */
  readonly #targets: [Target, Target][];
  readonly #labelWidth: number | undefined;
  /** The streams whose last line has a label and no end yet. */
  readonly #unfinished = new Map<string, Target>();

  /** Every file is made now, so that one which cannot be is known before a task starts. It throws a `SystemError`. */
  constructor(options: SrunOptions, writers: Writer[], folder: string) {
    const [output, error] = [options.text("output"), options.text("error")];
    const targetOf = (pattern: string | undefined, writer: Writer, descriptor: number): Target => {
      if (pattern === undefined || /^all$/i.test(pattern)) return descriptor;
      if (/^\d+$/.test(pattern)) return Number(pattern) === writer.task ? descriptor : undefined;
      return /^none$/i.test(pattern)
        ? undefined
        : resolvePath(folder, expandFileName(pattern, options.environment, writer));
    };
    this.#targets = writers.map((writer) => [
      targetOf(output, writer, 1),
      targetOf(error ?? output, writer, 2),
    ]);
    const appends = /^a/i.test(options.text("open-mode") ?? "");
    for (const target of new Set(this.#targets.flat()))
      if (typeof target === "string") host.close(openOutput(target, appends || target.startsWith("/dev/")));
    this.#labelWidth = options.isOn("label") ? String(writers.length - 1).length : undefined;
  }

  /** It throws a `SystemError`. */
  write(task: number, stream: StreamNumber, content: Uint8Array | string): void {
    const target = this.#targets[task]![stream - 1];
    if (content.length === 0) return;
    if (this.#labelWidth === undefined) return this.#put(target, content);
    const text = typeof content === "string" ? content : textOf(content);
    const [key, label] = [`${task} ${stream}`, `${String(task).padStart(this.#labelWidth)}: `];
    const start = this.#unfinished.delete(key) ? "" : label;
    if (!text.endsWith("\n")) this.#unfinished.set(key, target);
    this.#put(target, start + text.replace(/\n(?=[^])/g, `\n${label}`));
  }

  /** Ends the lines that have a label. */
  finish(): void {
    for (const target of this.#unfinished.values()) this.#put(target, "\n");
  }

  /** A file is opened for each write, so that many tasks need few descriptors. */
  #put(target: Target, content: Uint8Array | string): void {
    if (typeof target === "number") writeAll(target, content);
    else if (target) withFile(host.open(target, "wca"), (file) => writeAll(file, content));
  }
}
