import { bytesOf, lineBreak } from "../../protocol/bytes.ts";
import { LineIndex } from "../../protocol/line-index.ts";
import type { StreamNumber } from "../../protocol/output.ts";
import { host } from "../system/host.ts";
import { until } from "../system/loop.ts";
import { Stream } from "../system/stream.ts";
import { Drain } from "./drain.ts";
import type { Spool } from "./spool.ts";

export interface Piece {
  task?: number;
  stream: StreamNumber;
  bytes: Uint8Array;
  /** Whether this is the end of a task's stream, and has no line break. */
  isLast?: boolean;
}

/** The most that waits for the container runtime to read it. */
const longestBacklog = 128 * 1024;
/** The count of lines is reported after each so many bytes, so that a lead that is killed leaves a lower bound. */
const bytesPerCount = 512 * 1024;

export interface LogOptions {
  /** Only the lead has a spool, and only its lines are indexed. */
  spool?: Spool;
  isQuiet?: boolean;
  onCount?: (lines: number) => void;
}

/** The container's log. It takes pieces in order, and holds the writers back when a reader is slow. */
export class Log {
  lines = 0;
  readonly index = new LineIndex();
  readonly #stdout = Stream.reopen(1, "w").widen();
  readonly #drain = new Drain(this.#stdout);
  readonly #queue: { piece: Piece; onWritten?: () => void }[] = [];
  #isWriting = false;
  #uncountedBytes = 0;
  /** The last piece, if it ended a task's stream in the middle of a line. */
  #unfinished: Piece | undefined;

  constructor(private readonly options: LogOptions) {}

  get hasRoom(): boolean {
    return !this.#isWriting;
  }

  write(piece: Piece, onWritten?: () => void): void {
    this.#queue.push({ piece, onWritten });
    if (!this.#isWriting) void this.#writeQueue();
  }

  print(text: string, stream: StreamNumber = 1): void {
    this.write({ stream, bytes: bytesOf(text) });
  }

  async flush(): Promise<void> {
    await until(() => this.hasRoom && this.#stdout.backlog === 0);
  }

  /** Waits until the container runtime has stored the log. */
  async drain(): Promise<void> {
    await this.flush();
    await this.#drain.untilStored();
  }

  async #writeQueue(): Promise<void> {
    const canWrite = (): boolean =>
      this.#stdout.backlog < longestBacklog && this.options.spool?.hasRoom !== false;
    // The queue is taken whole, because QuickJS moves all of an array to remove its first entry.
    for (this.#isWriting = true; this.#queue.length > 0; ) {
      const batch = this.#queue.splice(0).reverse();
      for (let next; (next = batch.pop()); ) {
        if (!canWrite()) await until(canWrite);
        this.#writePiece(next.piece);
        next.onWritten?.();
      }
    }
    this.#isWriting = false;
  }

  #writePiece(piece: Piece): void {
    const { task, bytes, isLast } = piece;
    const unfinished = this.#unfinished;
    // One task's last line must not run into another's first. The output of a single task stays as it was written.
    if (unfinished && task !== undefined && task !== unfinished.task)
      this.#record({ ...unfinished, bytes: Uint8Array.of(lineBreak) });
    this.#unfinished = isLast && task !== undefined ? piece : undefined;
    const lines = this.#record(piece);
    if (!this.options.spool || !this.index.isFull || lines === 0 || bytes.at(-1) !== lineBreak) return;
    // A quiet log has only the work's own lines.
    if (this.options.isQuiet) this.index.forgetOlderHalf();
    else this.#record({ stream: 2, bytes: bytesOf(this.index.takeLine()) }, false);
  }

  /** Returns the number of line breaks in the piece. */
  #record({ task, stream, bytes }: Piece, isIndexed = true): number {
    const { spool, onCount } = this.options;
    this.#stdout.write(bytes);
    this.#drain.noteWrite(bytes.length);
    if (!spool) return 0;
    const lines = host.count(bytes, lineBreak);
    spool.add({ type: "output", task, stream, bytes }, this.lines);
    this.lines += lines;
    if (isIndexed) this.index.add(task ?? "-", lines);
    this.#uncountedBytes += bytes.length;
    if (this.#uncountedBytes > bytesPerCount) {
      this.#uncountedBytes = 0;
      onCount?.(this.lines);
    }
    return lines;
  }
}
