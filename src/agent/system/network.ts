import { errno, host, isSystemError, orNothing } from "./host.ts";
import { after, readable, sleep, writable } from "./loop.ts";
import { Stream } from "./stream.ts";

export function isIpv4(address: string): boolean {
  return /^(\d{1,3}\.){3}\d{1,3}$/.test(address);
}

export function isAddress(text: string): boolean {
  return isIpv4(text) || /^[0-9a-f]*:[0-9a-f:.]+$/i.test(text);
}

/** Listens on every address, of IPv4 and of IPv6 where the kernel has that. */
export function listenOnPort(port: number): number {
  try {
    return host.listen("::", port);
  } catch (error) {
    if (!isSystemError(error, errno.EAFNOSUPPORT)) throw error;
    return host.listen("0.0.0.0", port);
  }
}

/** A busy process accepts several connections at a time, so that its queue does not grow faster than it is served. */
const acceptsPerTurn = 16;

export async function acceptAll(listener: number, serve: (stream: Stream) => void): Promise<never> {
  for (;;) {
    await readable(listener);
    let count = 0;
    for (; count < acceptsPerTurn; count++) {
      const descriptor = orNothing(() => host.accept(listener));
      if (descriptor === undefined) break;
      serve(new Stream(descriptor));
    }
    // When this process has run out of descriptors, the connection stays ready but cannot be accepted.
    if (count === 0) await sleep(10);
  }
}

/** Connects to a numeric address, or with no port to a Unix socket. It resolves with nothing if that fails. */
export async function connect(
  address: string,
  port?: number,
  milliseconds = 2000,
): Promise<Stream | undefined> {
  const descriptor = orNothing(() => host.connect(address, port));
  if (descriptor === undefined) return undefined;
  const stream = new Stream(descriptor);
  const cancel = after(milliseconds, () => stream.close());
  await writable(descriptor);
  cancel();
  if (!stream.isClosed && orNothing(() => host.checkConnection(descriptor) ?? true)) return stream;
  stream.close();
  return undefined;
}

/**
 * The connections of peers that have not yet shown who they are. Anyone can open these, so each gets little time, and
 * the oldest is closed when there are too many.
 */
export class Strangers {
  readonly #arrivals = new Map<Stream, number>();
  #isTiming = false;

  constructor(
    private readonly most: number,
    private readonly milliseconds: number,
  ) {}

  /** Resolves as `identify` does, for which the stream may be closed meanwhile. */
  async admit<T>(stream: Stream, identify: () => Promise<T>): Promise<T> {
    if (this.#arrivals.size >= this.most) this.#expel(this.#arrivals.keys().next().value!);
    this.#arrivals.set(stream, host.now());
    if (!this.#isTiming) void this.#expelLateOnes();
    return identify().finally(() => this.#arrivals.delete(stream));
  }

  #expel(stream: Stream): void {
    this.#arrivals.delete(stream);
    stream.close();
  }

  async #expelLateOnes(): Promise<void> {
    for (this.#isTiming = true; this.#arrivals.size > 0; await sleep(1000))
      for (const [stream, at] of this.#arrivals) if (host.now() > at + this.milliseconds) this.#expel(stream);
    this.#isTiming = false;
  }
}
