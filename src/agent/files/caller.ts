import { joinBytes } from "../../protocol/bytes.ts";
import {
  type Block,
  blockBytes,
  blocksAhead,
  type FromPod,
  silenceMs,
  type ToPod,
  type WantedFile,
} from "../../protocol/files.ts";
import { encodeFrame, encodeHead, type Message } from "../../protocol/frames.ts";
import { host, isSystemError } from "../system/host.ts";
import { after } from "../system/loop.ts";
import { Connection, Stream } from "../system/stream.ts";

/** A transfer cannot be made, and another try would fare no better. */
export class TransferFailure extends Error {
  constructor(
    message: string,
    readonly isPodFailing = false,
  ) {
    super(message);
  }
}

/** The CLI has gone, or what it sent was damaged on its way. It may try again. */
class CutError extends Error {}

/** Runs some system calls, and fails the transfer with their error if they fail. */
export function failingTransfer<T>(what: string, calls: () => T): T {
  try {
    return calls();
  } catch (error) {
    throw isSystemError(error) ? new TransferFailure(`${what}: ${error.message}`) : error;
  }
}

/** The next message, or nothing if the connection ends or stays silent for too long. */
export async function receiveInTime<In extends Message>(
  connection: Connection<In, never>,
): Promise<In | undefined> {
  const cancel = after(silenceMs, () => connection.close());
  return connection.receive().finally(cancel);
}

/** The CLI, as a command that it has run over exec sees it. `protocol/files.ts` describes what the two exchange. */
export class Caller {
  readonly #connection = new Connection<ToPod, FromPod>(Stream.reopen(0, "r"), Stream.reopen(1, "w"));
  #frames: Uint8Array[] = [];
  #size = 0;
  #unacknowledged = 0;

  /** Runs a command, tells the CLI how it has ended, and exits. */
  static async serve(command: (caller: Caller) => Promise<void>): Promise<never> {
    const caller = new Caller();
    try {
      await command(caller);
      await caller.#flush();
      caller.#connection.send({ type: "end" });
    } catch (error) {
      if (error instanceof CutError) return host.exit(3);
      if (!(error instanceof TransferFailure)) throw error;
      caller.#connection.send({ type: "failed", message: error.message, isPodFailing: error.isPodFailing });
    }
    for (let message; (message = await receiveInTime(caller.#connection)) && message.type !== "done"; );
    return host.exit(0);
  }

  /** Asks for the CLI's stream, and resolves once all of it has been taken. */
  async read(take: (bytes: Uint8Array) => void): Promise<void> {
    this.#connection.send({ type: "send" });
    for (let message; (message = await this.#receive()).type !== "end"; ) {
      if (message.type !== "block" || host.crc32(message.bytes) !== message.crc) throw new CutError();
      take(message.bytes);
    }
  }

  /** Asks for the files to read, a few at a time. */
  async forEachWanted(read: (file: WantedFile) => Promise<void>): Promise<void> {
    for (;;) {
      this.#connection.send({ type: "send" });
      let message = await this.#receive();
      while (message.type !== "wanted") message = await this.#receive();
      if (message.files.length === 0) return;
      for (const file of message.files) await read(file);
    }
  }

  /** Adds a message to the answer. Bytes that fill a block are sent as one, since a copy costs more than a read. */
  async write<T extends Message>(message: T): Promise<void> {
    const isLong = !!message.bytes && message.bytes.length >= blockBytes;
    const frame = isLong ? encodeHead(message) : encodeFrame(message);
    this.#frames.push(frame);
    this.#size += frame.length;
    if (isLong || this.#size >= blockBytes) await this.#flush();
    if (isLong) await this.#sendBlock(message.bytes!);
  }

  async #flush(): Promise<void> {
    const frames = this.#frames;
    [this.#frames, this.#size] = [[], 0];
    if (frames.length > 0) await this.#sendBlock(joinBytes(frames));
  }

  async #sendBlock(bytes: Uint8Array): Promise<void> {
    while (this.#unacknowledged >= blocksAhead) await this.#receive();
    this.#unacknowledged++;
    const { output } = this.#connection;
    for (const part of [encodeHead<Block>({ type: "block", crc: host.crc32(bytes), bytes }), bytes]) {
      output.write(part);
      await output.drained(silenceMs);
      if (output.isBroken || output.backlog > 0) throw new CutError();
    }
  }

  async #receive(): Promise<ToPod> {
    const message = await receiveInTime(this.#connection);
    if (!message) throw new CutError();
    if (message.type === "ack") this.#unacknowledged--;
    return message;
  }
}
