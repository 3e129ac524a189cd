import { bytesOf, textOf } from "../../protocol/bytes.ts";
import { ProtocolError } from "../../protocol/frames.ts";
import type { Stream } from "../system/stream.ts";

/** No more is read from a client that has left this many bytes of answers unread. */
const largestBacklog = 2 ** 20;
const farewellMs = 1000;

/** A connection to the server. Reading throws a `ProtocolError` once it has ended. */
export class Client {
  #unread = "";

  constructor(readonly stream: Stream) {}

  async peek(): Promise<string> {
    while (!this.#unread) await this.#readMore();
    return this.#unread[0]!;
  }

  async take(size: number): Promise<string> {
    if (this.stream.backlog > largestBacklog) await this.stream.drained();
    while (this.#unread.length < size) await this.#readMore();
    if (this.stream.isClosed) throw new ProtocolError("the connection was closed");
    const taken = this.#unread.slice(0, size);
    this.#unread = this.#unread.slice(size);
    return taken;
  }

  /** The next line, without its line break. */
  async takeLine(longest: number): Promise<string> {
    while (!this.#unread.includes("\n") && this.#unread.length <= longest) await this.#readMore();
    const length = this.#unread.indexOf("\n");
    if (length < 0 || length > longest) throw new ProtocolError("a line is too long");
    return (await this.take(length + 1)).slice(0, -1);
  }

  send(text: string): void {
    this.stream.write(bytesOf(text));
  }

  /** Closes the connection once the last answer has left. */
  async end(): Promise<void> {
    await this.stream.drained(farewellMs);
    this.stream.close();
  }

  async #readMore(): Promise<void> {
    const bytes = await this.stream.read();
    if (!bytes) throw new ProtocolError("the connection has ended");
    this.#unread += textOf(bytes);
  }
}
