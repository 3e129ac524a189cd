import type { Message } from "../../protocol/frames.ts";

/**
 * One end of the link between the lead and a member. It lasts for as long as both agents do, over one connection after
 * another: what the peer has not acknowledged is sent again on the next. It does no I/O of its own.
 */

/** A connection, as far as a link needs one. */
export interface Carrier {
  send(message: Message): void;
  close(): void;
}

type LinkMessage =
  /** Says how many messages have arrived. A heartbeat asks for an acknowledgement in return. */
  | { type: "ack" | "heartbeat"; received: number }
  /** The receiver has consumed this many bytes of a stream. */
  | { type: "credit"; stream: string; size: number }
  /** The sender is about to exit. */
  | { type: "bye" };

/** An acknowledgement or a credit is sent once this many bytes call for one. */
const bytesPerReceipt = 12 * 1024;

/** How many bytes each stream may have on their way. In a large cluster it is less, which bounds the lead's memory. */
export function windowFor(pods: number): number {
  return Math.min(2 ** 20, Math.max(2 * bytesPerReceipt, Math.floor(2 ** 24 / pods)));
}

/** How often the lead sends a heartbeat. The more pods there are, the less often it does. */
export function heartbeatMs(pods: number): number {
  return 1000 * (2 + Math.floor(pods / 250));
}

/** How long a link whose connection has ended waits for the next, in a small cluster. */
export const reconnectMs = 10_000;

export class Link {
  received = 0;
  /** When the peer was last heard from, and when the last connection ended, if there is none now. */
  heardAt = 0;
  cutAt: number | undefined;
  hasEnded = false;
  carrier: Carrier | undefined;
  onMessage: (message: Message) => void = () => undefined;
  onEnd: () => void = () => undefined;

  #unacknowledged: Message[] = [];
  #acknowledged = 0;
  #bytesSinceAck = 0;
  /** By stream: the bytes that the peer has not credited, and those that this end has consumed but not yet credited. */
  readonly #onTheirWay = new Map<string, number>();
  readonly #consumed = new Map<string, number>();

  constructor(readonly window: number) {}

  /** Goes on over a new connection, whose peer has received this many of the link's messages. */
  attach(carrier: Carrier, receivedByPeer: number, now: number): void {
    this.carrier?.close();
    [this.carrier, this.cutAt, this.heardAt] = [carrier, undefined, now];
    this.#acknowledge(receivedByPeer);
    for (const message of this.#unacknowledged) carrier.send(message);
  }

  detach(carrier: Carrier, now: number): void {
    if (carrier === this.carrier) [this.carrier, this.cutAt] = [undefined, now];
  }

  /**
   * Ends the link if it has had no connection for too long. A connection that is only silent never ends it. A worker may
   * learn of a cut only by missing three heartbeats, so the link waits longer where those are rarer.
   */
  expire(now: number, pods = 1): void {
    const patienceMs = (reconnectMs * heartbeatMs(pods)) / heartbeatMs(1);
    if (this.cutAt !== undefined && now > this.cutAt + patienceMs) this.end();
  }

  end(): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.carrier?.close();
    this.carrier = undefined;
    this.#unacknowledged = [];
    this.onEnd();
  }

  send<T extends Message>(message: T): void {
    if (this.hasEnded) return;
    this.#unacknowledged.push(message);
    this.carrier?.send(message);
  }

  /** Whether more may be sent on a stream. An ended link has room, since it discards what it is given. */
  hasRoom(stream: string): boolean {
    return this.hasEnded || (this.#onTheirWay.get(stream) ?? 0) < this.window;
  }

  /** Sends a message whose bytes count against a stream's window, until the peer calls `consume` for them. */
  sendOn<T extends Message & { bytes: Uint8Array }>(stream: string, message: T): void {
    this.#onTheirWay.set(stream, (this.#onTheirWay.get(stream) ?? 0) + weightOf(message));
    this.send(message);
  }

  consume(stream: string, message: Message): void {
    const size = (this.#consumed.get(stream) ?? 0) + weightOf(message);
    this.#consumed.set(stream, size < bytesPerReceipt ? size : 0);
    if (size >= bytesPerReceipt) this.send<LinkMessage>({ type: "credit", stream, size });
  }

  sendHeartbeat(): void {
    this.#sendReceipt("heartbeat");
  }

  sayGoodbye(): void {
    this.send<LinkMessage>({ type: "bye" });
  }

  /** Whether the peer has all that was sent. */
  get isDelivered(): boolean {
    return this.#unacknowledged.length === 0;
  }

  /** The size of the messages that are kept until the peer acknowledges them. */
  get heldBytes(): number {
    return this.#unacknowledged.reduce((sum, message) => sum + weightOf(message), 0);
  }

  /** Whether the link has a connection, and the peer was heard from within this time. */
  isAnswering(now: number, milliseconds: number): boolean {
    return !!this.carrier && now < this.heardAt + milliseconds;
  }

  receive(carrier: Carrier, message: Message, now: number): void {
    if (carrier !== this.carrier) return;
    this.heardAt = now;
    const own = message as LinkMessage;
    if (own.type === "ack" || own.type === "heartbeat") {
      this.#acknowledge(own.received);
      if (own.type === "heartbeat") this.#sendReceipt("ack");
      return;
    }
    this.received++;
    this.#bytesSinceAck += weightOf(message);
    if (this.#bytesSinceAck >= bytesPerReceipt) this.#sendReceipt("ack");
    if (own.type === "credit")
      this.#onTheirWay.set(own.stream, (this.#onTheirWay.get(own.stream) ?? 0) - own.size);
    else if (own.type === "bye") this.end();
    else this.onMessage(message);
  }

  #sendReceipt(type: "ack" | "heartbeat"): void {
    this.#bytesSinceAck = 0;
    const receipt: LinkMessage = { type, received: this.received };
    this.carrier?.send(receipt);
  }

  #acknowledge(received: number): void {
    this.#acknowledged += this.#unacknowledged.splice(0, received - this.#acknowledged).length;
  }
}

/** Holding a message costs about a kilobyte more than its bytes. */
function weightOf({ bytes }: Message): number {
  return 1024 + (bytes?.length ?? 0);
}
