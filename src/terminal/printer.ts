import type { Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { pause } from "../kube/backoff.ts";
import { Backlog } from "./backlog.ts";
import { printable } from "./terminal.ts";

/** 1 is standard output, and 2 is standard error. */
export type Stream = 1 | 2;

export interface PrinterOptions {
  /** Goes before each line. Lines are then printed whole, since other printers share the streams. */
  prefix?: string;
  /** Nothing is printed until this resolves. */
  after?: Promise<unknown>;
  backlog?: Backlog;
  streams?: Record<Stream, Writable>;
}

const batchBytes = 64 * 1024;
/** With a prefix, a line that is longer than this is broken, so that it need not be held in memory. */
const longestPrefixedLine = 2 ** 20;
const newline = Buffer.from("\n");

/** In the backlog, each run of one stream's bytes follows a header: one byte with its stream, and four with its length. */
const headerBytes = 5;

/**
 * Prints a pod's output in order, without ever making the caller wait for a slow reader: what the reader has not yet
 * taken is kept in a backlog.
 */
export class Printer {
  readonly #prefix: string;
  readonly #backlog: Backlog;
  readonly #streams: Record<Stream, Writable>;
  #batch: Buffer[] = [];
  #batchBytes = 0;
  #header: Buffer | undefined;
  /** The run that is being printed, and how many of its bytes are still in the backlog. */
  #run = { stream: 1 as Stream, left: 0 };
  readonly #heldLine = { 1: "", 2: "" };
  readonly #isMidLine = { 1: false, 2: false };
  #printing: Promise<unknown>;
  #isPrinting = false;

  constructor({ prefix = "", after, backlog = new Backlog(), streams }: PrinterOptions = {}) {
    this.#prefix = prefix;
    this.#backlog = backlog;
    this.#streams = streams ?? { 1: process.stdout, 2: process.stderr };
    this.#printing = after ?? Promise.resolve();
  }

  /** Whether the backlog takes more. If not, the caller should stop asking for output. */
  get hasRoom(): boolean {
    return !this.#backlog.isFull;
  }

  async untilRoom(signal: AbortSignal): Promise<void> {
    while (!this.hasRoom && !signal.aborted) await pause(50, signal);
  }

  write(stream: Stream, bytes: Buffer): void {
    if (bytes.length === 0) return;
    this.#isMidLine[stream] = bytes.at(-1) !== newline[0];
    this.#add(stream, this.#prefix ? this.#prefixedLines(stream, bytes) : bytes);
  }

  /** Ends the lines that are unfinished, so that what follows is not taken for the rest of them. */
  endLines(): void {
    for (const stream of [1, 2] as const) if (this.#isMidLine[stream]) this.write(stream, newline);
  }

  /** Prints a message of Muster's own to standard error, at this point of the output. */
  notice(message: string): void {
    if (this.#isMidLine[2]) this.write(2, newline);
    this.#add(2, Buffer.from(`muster: ${printable(message)}\n`));
  }

  /** Resolves once all that was written has been printed. */
  async flush(): Promise<void> {
    if (this.#prefix) this.endLines();
    await this.#printing;
  }

  #prefixedLines(stream: Stream, bytes: Buffer): Buffer {
    const lines = (this.#heldLine[stream] + bytes.toString("latin1")).split("\n");
    const isHeld = lines.at(-1)!.length <= longestPrefixedLine;
    this.#heldLine[stream] = isHeld ? lines.pop()! : "";
    return Buffer.from(lines.map((line) => `${this.#prefix}${line}\n`).join(""), "latin1");
  }

  #add(stream: Stream, bytes: Buffer): void {
    if (this.#header?.[0] !== stream) {
      this.#header = Buffer.of(stream, 0, 0, 0, 0);
      this.#batch.push(this.#header);
    }
    this.#header.writeUInt32LE(this.#header.readUInt32LE(1) + bytes.length, 1);
    // A large piece is not copied into the batch, but follows it.
    const isLarge = bytes.length >= batchBytes;
    if (!isLarge) this.#batch.push(bytes);
    this.#batchBytes += bytes.length;
    if (this.#batchBytes >= batchBytes) this.#backlog.push(this.#takeBatch()!);
    if (isLarge) this.#backlog.push(bytes);
    if (this.#isPrinting) return;
    this.#isPrinting = true;
    this.#printing = this.#printing.then(() => this.#print());
  }

  #takeBatch(): Buffer | undefined {
    const batch = this.#header && Buffer.concat(this.#batch);
    this.#batch = [];
    this.#batchBytes = 0;
    this.#header = undefined;
    return batch;
  }

  *#piecesOf(chunk: Buffer): Generator<[Stream, Buffer]> {
    for (let at = 0; at < chunk.length; ) {
      if (this.#run.left === 0) {
        this.#run = { stream: chunk[at] as Stream, left: chunk.readUInt32LE(at + 1) };
        at += headerBytes;
      }
      const bytes = chunk.subarray(at, at + this.#run.left);
      at += bytes.length;
      this.#run.left -= bytes.length;
      if (bytes.length > 0) yield [this.#run.stream, bytes];
    }
  }

  async #print(): Promise<void> {
    for (;;) {
      // Writes to a file or a terminal block, so the connections get their turn between two batches.
      await setImmediate();
      const batch = this.#backlog.shift() ?? this.#takeBatch();
      if (!batch) break;
      // A write that fails is reported by the stream's error handler.
      for (const [stream, bytes] of this.#piecesOf(batch))
        await new Promise((written) => this.#streams[stream].write(bytes, written));
    }
    this.#isPrinting = false;
  }
}
