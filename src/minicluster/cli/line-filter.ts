import { logMarks } from "../../protocol/entrypoint.ts";
import type { Stream } from "../../terminal/printer.ts";
import type { LineFlags } from "../../terminal/view.ts";
import type { Spec } from "../api/spec.ts";
import { runtimes } from "../runtimes/index.ts";
import { indexLine } from "./line-index.ts";

/** Which of the lead's lines the user sees, and how. */
export interface LineChoice extends Pick<LineFlags, "task" | "label"> {
  /** Matches the lines, among those of no task, that are left out. It has the flags `g` and `m`. */
  hidden?: RegExp;
}

export function lineChoice(
  { runtime, logging, containers }: Spec,
  { task, label, verbose }: LineFlags,
): LineChoice {
  const sources = [indexLine, verbose ? undefined : runtimes[runtime].chatter].flatMap(
    (each) => each?.source ?? [],
  );
  // A mark may follow other text on its line, which then stays.
  if (containers.some(({ useEntrypoint }) => useEntrypoint))
    sources.push(...Object.values(logMarks).map((mark) => mark.trimEnd()));
  // A quiet log has only the work's own lines.
  return {
    task,
    label,
    hidden: logging.quiet ? undefined : new RegExp(`(?:${sources.join("|")}).*\r?\n`, "gm"),
  };
}

export function needsTasks({ task, label }: LineChoice): boolean {
  return task !== undefined || !!label;
}

/** Passes on the chosen part of the output, with labels if those are wanted. */
export class LineFilter {
  /** Whether any output was known to be a task's, and whether any was the chosen task's. */
  hasSeenTasks = false;
  hasPassedAny = false;
  /** For each stream that is within a line, the task whose line that is. */
  readonly #unfinished = new Map<Stream, number | undefined>();

  constructor(
    readonly choice: LineChoice,
    private readonly write: (stream: Stream, bytes: Buffer) => void,
  ) {}

  add(stream: Stream, bytes: Buffer, task?: number): void {
    const { task: wanted, label, hidden } = this.choice;
    this.hasSeenTasks ||= task !== undefined;
    if (wanted !== undefined && task !== wanted) return;
    this.hasPassedAny = true;
    const mayHide = hidden && task === undefined;
    if (!label && !mayHide) return this.write(stream, bytes);
    const text = mayHide ? bytes.toString("latin1").replace(hidden, "") : bytes.toString("latin1");
    if (text) this.write(stream, Buffer.from(label ? this.#labelled(stream, text, task) : text, "latin1"));
  }

  #labelled(stream: Stream, text: string, task: number | undefined): string {
    const label = task === undefined ? "" : `${task}: `;
    const isMidLine = this.#unfinished.has(stream);
    const start =
      isMidLine && this.#unfinished.get(stream) === task ? "" : `${isMidLine ? "\n" : ""}${label}`;
    if (text.endsWith("\n")) this.#unfinished.delete(stream);
    else this.#unfinished.set(stream, task);
    return start + text.replace(/\n(?!$)/g, `\n${label}`);
  }
}
