import { joinBytes } from "../../protocol/bytes.ts";
import {
  decodeBody,
  encodeFrame,
  FrameSplitter,
  type Message,
  ProtocolError,
} from "../../protocol/frames.ts";
import { host, orNothing } from "./host.ts";
import { closeWatched, readable, sleep, until, whenIdle, writable } from "./loop.ts";

/** What a pipe usually holds, and what one holds that is widened for a flood. Fewer and larger pieces cost less. */
export const pipeBytes = 64 * 1024;
export const widePipeBytes = 4 * pipeBytes;
/** A full pipe is writable again after each small read. A wide one is left for this long, and then takes much at once. */
const refillMs = 3;

/** A pipe or a socket that does not block. A failure to read or write closes it. */
export class Stream {
  isClosed = false;
  /** Set once a write has failed. What the peer sent before then can still be read. */
  isBroken = false;
  /** How many bytes wait to be written. */
  backlog = 0;
  #queue: Uint8Array[] = [];
  #isFlushing = false;
  #isWide = false;

  constructor(readonly descriptor: number) {}

  /** Opens a descriptor of this process again, so that only this stream is affected by its not blocking. */
  static reopen(descriptor: number, flags: "r" | "w"): Stream {
    const isFile = (host.stat(descriptor).mode & 0o170000) === 0o100000;
    const own = isFile ? undefined : orNothing(() => host.open(`/proc/self/fd/${descriptor}`, `${flags}n`));
    return new Stream(own ?? descriptor);
  }

  /** Lets a pipe hold more. It does nothing if this is no pipe, or if the user's pipes are at their limit. */
  widen(): this {
    this.#isWide = !!orNothing(() => host.resizePipe(this.descriptor, widePipeBytes) ?? true);
    return this;
  }

  /** What can be read at once. It is empty at the end, and unset if nothing has come. */
  readNow(size = pipeBytes): Uint8Array | undefined {
    if (this.isClosed) return new Uint8Array();
    try {
      return host.read(this.descriptor, size);
    } catch {
      return new Uint8Array();
    }
  }

  async readable(): Promise<void> {
    if (!this.isClosed) await readable(this.descriptor);
  }

  /** The next bytes, or nothing at the end. It always lets other work run first, so that no stream starves the rest. */
  async read(size?: number): Promise<Uint8Array | undefined> {
    for (;;) {
      await this.readable();
      const bytes = this.readNow(size);
      if (bytes) return bytes.length > 0 ? bytes : undefined;
    }
  }

  /** All that is written before the process next sleeps goes in one system call. */
  write(bytes: Uint8Array): void {
    if (this.isClosed || this.isBroken) return;
    this.#queue.push(bytes);
    this.backlog += bytes.length;
    if (!this.#isFlushing) whenIdle(() => void this.#flush());
    this.#isFlushing = true;
  }

  async #flush(): Promise<void> {
    for (let bytes = joinBytes(this.#queue.splice(0)); bytes.length > 0 && !this.isClosed; ) {
      const count = orNothing(() => host.write(this.descriptor, bytes));
      this.isBroken = count === undefined;
      if (count === undefined) break;
      this.backlog -= count;
      bytes = count < bytes.length ? bytes.subarray(count) : joinBytes(this.#queue.splice(0));
      if (bytes.length > 0 && this.#isWide) await sleep(refillMs);
      if (bytes.length > 0) await writable(this.descriptor);
    }
    this.#isFlushing = false;
    this.#queue = [];
    this.backlog = 0;
  }

  /** Passes on all that comes, as fast as the other stream takes it. */
  async copyTo(other: Stream, change = (bytes: Uint8Array): Uint8Array => bytes): Promise<void> {
    for (let bytes; !other.isBroken && (bytes = await this.read(widePipeBytes)); await other.drained())
      other.write(change(bytes));
  }

  /** Waits until all has been written, or cannot be. */
  async drained(milliseconds?: number): Promise<void> {
    await until(() => this.backlog === 0, milliseconds);
  }

  close(): void {
    if (!this.isClosed) closeWatched(this.descriptor);
    this.isClosed = true;
  }
}

/** Changes each frame on its way out, and back again on its way in. */
export interface Cipher {
  encode(message: Message): Uint8Array;
  decode(body: Uint8Array): Uint8Array;
}

/** Sends and receives messages. A peer that sends anything else is cut off. */
export class Connection<In extends Message = Message, Out extends Message = Message> {
  readonly splitter = new FrameSplitter();
  cipher: Cipher = { encode: encodeFrame, decode: (body) => body };

  constructor(
    private readonly input: Stream,
    readonly output = input,
  ) {}

  get isClosed(): boolean {
    return this.input.isClosed;
  }

  send(message: Out): void {
    this.output.write(this.cipher.encode(message));
  }

  /** The next message, or nothing once the connection has ended. */
  async receive(): Promise<In | undefined> {
    try {
      while (!this.isClosed) {
        const body = this.splitter.next();
        if (body) return decodeBody<In>(this.cipher.decode(body));
        const bytes = await this.input.read(Math.min(widePipeBytes, this.splitter.limit));
        if (!bytes) break;
        this.splitter.add(bytes);
      }
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
    }
    this.close();
    return undefined;
  }

  /** Closes the connection once what was sent has left. */
  async end(milliseconds?: number): Promise<void> {
    await this.output.drained(milliseconds);
    this.close();
  }

  close(): void {
    this.input.close();
    this.output.close();
  }
}
