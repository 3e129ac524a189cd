import { EventEmitter, once } from "node:events";
import type { Readable } from "node:stream";
import { messageOf } from "../../../kube/errors.ts";
import type { FromPod } from "../../../protocol/files.ts";
import {
  StreamBuffer,
  type StreamMessage,
  type StreamRequest,
  type StreamRoom,
} from "../../../protocol/stdin.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { blockOf, type Exchange } from "../../../transfer/exchange.ts";
import { runningLeads } from "./leads.ts";
import { PodTransfer } from "./pod-transfer.ts";
import type { Destination } from "./upload.ts";

type LeadExchange = Exchange<StreamRoom | FromPod, StreamMessage>;

/** How long a CLI that is stopping takes to tell the lead so. */
const farewellMs = 1000;

/** Sends a pipe to one lead after another. It reads the pipe only as far as a lead has room. */
export class StreamSender {
  readonly #buffer = new StreamBuffer();
  /** Emits `change` whenever there may be more to send. */
  readonly #changes = new EventEmitter();

  constructor(
    private readonly pipe: Readable,
    /** Aborts when the CLI stops sending. */
    private readonly signal: AbortSignal,
  ) {
    const change = (): void => void this.#changes.emit("change");
    signal.addEventListener("abort", change);
    pipe.on("readable", change).on("end", change).on("error", change);
  }

  /** Resolves once this lead has all that it will get, or has ended. After a cut it goes on where the lead has got to. */
  async sendTo(lead: PodTransfer): Promise<void> {
    await lead.persisting(async () => {
      if (this.signal.aborted) return;
      const request: StreamRequest = { type: "stream" };
      const exchange: LeadExchange = lead.request(request);
      exchange.keepAlive();
      await exchange.conclude(this.#talk(exchange));
    });
  }

  async #talk(exchange: LeadExchange): Promise<void> {
    const room = { limit: 0 };
    let isSending = false;
    for (let message; (message = await exchange.receive()).type === "room"; ) {
      room.limit = message.limit;
      this.#buffer.release(message.received);
      this.#changes.emit("change");
      if (!isSending) void this.#send(exchange, message.received, room);
      isSending = true;
    }
  }

  async #send(exchange: LeadExchange, start: number, room: { limit: number }): Promise<void> {
    for (let offset = start; !exchange.hasEnded; ) {
      const message = this.#next(offset, room.limit);
      if (!message) await once(this.#changes, "change");
      else exchange.post(message);
      if (message?.type === "block") offset += message.bytes.length;
      else if (message) return;
    }
  }

  /** What to send to a lead that has the stream up to `offset`, if anything is to be sent yet. */
  #next(offset: number, limit: number): StreamMessage | undefined {
    const buffer = this.#buffer;
    if (this.signal.aborted) return { type: "cut", cause: "stopped" };
    if (offset < limit && offset === buffer.size) this.#readPipe();
    if (buffer.isEnd(offset)) return { type: "end" };
    if (buffer.isReleased(offset)) return { type: "cut", cause: "spent" };
    const bytes = buffer.read(offset);
    if (bytes) return offset < limit ? blockOf(bytes) : undefined;
    return this.pipe.errored ? { type: "cut", cause: "unreadable" } : undefined;
  }

  #readPipe(): void {
    const bytes = this.pipe.read() as Buffer | null;
    if (bytes) this.#buffer.add(bytes);
    else this.#buffer.hasEnded = this.pipe.readableEnded;
  }
}

/** Streams a pipe to each lead until the signal aborts. The work may never read it, so a failure is only a warning. */
export async function streamToLeads({ client, cluster, signal }: Destination, pipe: Readable): Promise<void> {
  const sender = new StreamSender(pipe, signal);
  const closing = new AbortController();
  signal.addEventListener("abort", () => setTimeout(() => closing.abort(), farewellMs).unref());
  try {
    for await (const pod of runningLeads(client, cluster, signal))
      await sender.sendTo(new PodTransfer(client, pod, closing.signal));
  } catch (error) {
    if (!signal.aborted)
      printStderr(
        `muster: warning: standard input cannot be sent, so the work fails if it waits for that: ${messageOf(error)}`,
      );
  }
}
