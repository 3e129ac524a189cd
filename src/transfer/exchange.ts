import { once } from "node:events";
import { PassThrough } from "node:stream";
import { crc32 } from "node:zlib";
import type { ExecOptions, ExecResult } from "../kube/exec.ts";
import { type Block, blockBytes, blocksAhead, type FromPod, type ToPod } from "../protocol/files.ts";
import { encodeFrame, type Message, ProtocolError } from "../protocol/frames.ts";
import { messageReader } from "./messages.ts";
import { fromPodText } from "./raw-names.ts";

/** The pod has ended or is gone, and its files with it. */
export class PodGoneError extends Error {}

/** The data was cut short or changed on its way, so another try may succeed. */
export class DamagedError extends Error {}

export type ExecStreams = Required<Pick<ExecOptions, "stdin" | "onStdout" | "onStderr" | "signal">>;

const longestRemark = 1000;
const keepAliveMs = 5000;
/** The exit codes with which a shell says that it cannot open its script. */
const noScriptCodes = [2, 127];

export function blockOf(bytes: Uint8Array): Block {
  return { type: "block", crc: crc32(bytes), bytes };
}

/** Joins small pieces, since each block is a message of its own. */
export async function* inBlocks(pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Block> {
  let [held, size] = [[] as Uint8Array[], 0];
  for await (const piece of pieces) {
    held.push(piece);
    if ((size += piece.length) < blockBytes) continue;
    yield blockOf(held.length === 1 ? piece : Buffer.concat(held));
    [held, size] = [[], 0];
  }
  if (size > 0) yield blockOf(Buffer.concat(held));
}

/** One run of a command of a pod's agent, with which the CLI exchanges messages. */
export class Exchange<In extends Message = FromPod, Out extends Message = ToPod> {
  /** The next blocks are read and summed while one is sent. */
  readonly #stdin = new PassThrough({ writableHighWaterMark: 8 * blockBytes });
  readonly #arrived: In[] = [];
  readonly #end = new AbortController();
  readonly #signal: AbortSignal;
  readonly #exited: Promise<void>;
  #wake: () => void = () => undefined;
  #hasAnswered = false;
  #remark = "";

  constructor(exec: (streams: ExecStreams) => Promise<ExecResult>, signal: AbortSignal) {
    this.#signal = AbortSignal.any([signal, this.#end.signal]);
    this.#signal.addEventListener("abort", () => this.#wake());
    const read = messageReader<In>();
    const onStdout = (data: Buffer): void => {
      try {
        for (const message of read(data)) this.#take(message);
      } catch (cause) {
        if (!(cause instanceof ProtocolError)) throw cause;
        this.#end.abort(new DamagedError(`the pod's answer cannot be read: ${cause.message}`, { cause }));
      }
    };
    const onStderr = (data: Buffer): void => {
      this.#remark = (this.#remark + data.toString()).slice(0, longestRemark);
    };
    this.#exited = exec({ stdin: this.#stdin, onStdout, onStderr, signal: this.#signal }).then(
      (result) => this.#end.abort(this.#explain(result)),
      (error: unknown) => this.#end.abort(error),
    );
  }

  get hasEnded(): boolean {
    return this.#signal.aborted;
  }

  /** Sends a message without waiting for room. */
  post(message: Out): void {
    this.#stdin.write(encodeFrame(message));
  }

  /** Resolves once there is room for another message. It rejects if the exchange has ended. */
  async send(message: Out): Promise<void> {
    this.post(message);
    if (this.#stdin.writableNeedDrain)
      await once(this.#stdin, "drain", { signal: this.#signal }).catch(() => undefined);
    this.#signal.throwIfAborted();
  }

  /** The next message. It rejects with the reason if no more will come. */
  async receive(): Promise<In> {
    while (this.#arrived.length === 0) {
      this.#signal.throwIfAborted();
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    return this.#arrived.shift()!;
  }

  /** Shows the pod from now on that the CLI is still there. */
  keepAlive(): void {
    const timer = setInterval(() => this.#stdin.write(encodeFrame({ type: "ack" })), keepAliveMs).unref();
    void this.#exited.then(() => clearInterval(timer));
  }

  /** Resolves as `talk` does. The command is then let exit, or is cut off if `talk` has failed. */
  async conclude<T>(talk: Promise<T>): Promise<T> {
    try {
      const value = await talk;
      this.#stdin.write(encodeFrame({ type: "done" }));
      await this.#exited;
      return value;
    } finally {
      this.close();
    }
  }

  close(): void {
    this.#end.abort(new DamagedError("the exchange is over"));
  }

  #take(message: In): void {
    const known = message as Message as FromPod;
    this.#hasAnswered = true;
    if (known.type === "failed") {
      const text = fromPodText(String(known.message).slice(0, longestRemark));
      this.#end.abort(known.isPodFailing ? new PodGoneError(text) : new Error(text));
    } else if (this.#arrived.length > 2 * blocksAhead)
      this.#end.abort(new DamagedError("the pod sends too fast"));
    else if (!this.#signal.aborted) this.#arrived.push(message);
    this.#wake();
  }

  #explain(result: ExecResult): Error {
    if (result.outcome !== "exited") return new DamagedError(result.message);
    if (noScriptCodes.includes(result.exitCode) && !this.#hasAnswered)
      return new Error(
        "an earlier version of Muster started the pod, and this one cannot reach its files; use that version's CLI, or `kubectl cp`",
      );
    const remark = this.#remark.split("\n")[0]!.replace(/^muster: /, "");
    return result.exitCode === 1 && remark
      ? new Error(remark)
      : new DamagedError(remark || "the transfer was cut short");
  }
}
