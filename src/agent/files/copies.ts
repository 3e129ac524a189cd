import type { Link } from "../link/link.ts";
import type { Peer, Peers } from "../link/peers.ts";
import { host, isSystemError, orNothing } from "../system/host.ts";
import { now, until } from "../system/loop.ts";
import { Draft, type InputName } from "./store.ts";

/**
 * The pods pass their stored inputs on over the link. Both ends do the same: each says whether it has a copy, and one
 * that lacks it asks a peer that has. So the lead gives an input to the workers, and a new lead gets it from a worker.
 */

/** `id` tells a transfer from the earlier ones that were given up. */
type CopyMessage = { name: InputName } & (
  | { type: "copy-held"; isHeld: boolean }
  | { type: "copy-wanted"; id: number }
  | { type: "copy-piece"; id: number; bytes: Uint8Array }
  | { type: "copy-end"; id: number; isWhole: boolean }
);

interface Sending {
  link: Link;
  id: number;
  offset: number;
}

interface Receiving {
  id: number;
  draft: Draft;
  heardAt: number;
  outcome?: boolean | Error;
}

/** The lead sends to only a few workers at once, so that its memory does not grow with their number. */
const mostSenders = 16;
/** A peer that has taken nothing for this long gives up its turn. */
const turnMs = 5000;
/** A peer that has sent nothing for this long is left for another, if there is one. */
const silenceMs = 30_000;
const largestPiece = 2 ** 17;

/** This pod's copy of one input. */
export class Copy {
  /** The peers that have a copy, and those that have stopped waiting for one. */
  readonly holders = new Set<Link>();
  readonly lackers = new Set<Link>();
  readonly #links = new Set<Link>();
  readonly #queue: Sending[] = [];
  #isHeld: boolean | undefined;
  #senders = 0;
  #receiving: Receiving | undefined;
  #lastId = 0;

  constructor(
    readonly name: InputName,
    readonly path: string,
  ) {}

  /** Tells every peer, now and later, whether this pod has a copy. */
  announce(isHeld: boolean): void {
    this.#isHeld = isHeld;
    for (const link of this.#links) this.join(link);
  }

  /** Gets the copy from one of the `holders`, and resolves with whether it has. It rejects if it cannot be stored. */
  async fetch(): Promise<boolean> {
    const link = this.holders.values().next().value!;
    const receiving: Receiving = { id: ++this.#lastId, draft: new Draft(this.path), heardAt: now() };
    this.#receiving = receiving;
    link.send<CopyMessage>({ type: "copy-wanted", name: this.name, id: receiving.id });
    const isSilent = (): boolean => this.holders.size > 1 && now() > receiving.heardAt + silenceMs;
    await until(() => receiving.outcome !== undefined || link.hasEnded || isSilent());
    this.#receiving = undefined;
    try {
      if (receiving.outcome instanceof Error) throw receiving.outcome;
      if (receiving.outcome) receiving.draft.finish();
      else this.holders.delete(link);
      return !!receiving.outcome;
    } finally {
      receiving.draft.discard();
    }
  }

  join(link: Link): void {
    this.#links.add(link);
    if (this.#isHeld !== undefined)
      link.send<CopyMessage>({ type: "copy-held", name: this.name, isHeld: this.#isHeld });
  }

  leave(link: Link): void {
    for (const links of [this.#links, this.holders, this.lackers]) links.delete(link);
  }

  receive(message: CopyMessage, link: Link): void {
    if (message.type === "copy-held") {
      (message.isHeld ? this.holders : this.lackers).add(link);
      (message.isHeld ? this.lackers : this.holders).delete(link);
    } else if (message.type === "copy-wanted") {
      this.#queue.push({ link, id: message.id, offset: 0 });
      if (this.#senders < mostSenders) void this.#serveQueue();
    } else this.#take(message, link);
  }

  #take(message: CopyMessage & { type: "copy-piece" | "copy-end" }, link: Link): void {
    if (message.type === "copy-piece") link.consume(this.name, message);
    const receiving = this.#receiving;
    if (receiving?.id !== message.id || receiving.outcome !== undefined) return;
    receiving.heardAt = now();
    try {
      if (message.type === "copy-piece") receiving.draft.write(message.bytes);
      else receiving.outcome = message.isWhole;
    } catch (error) {
      if (!isSystemError(error)) throw error;
      receiving.outcome = error;
    }
  }

  async #serveQueue(): Promise<void> {
    this.#senders++;
    const file = orNothing(() => host.open(this.path, "r"));
    for (let sending; (sending = this.#queue.shift()); )
      if (!(await this.#send(sending, file))) this.#queue.push(sending);
    if (file !== undefined) host.close(file);
    this.#senders--;
  }

  /** Resolves with false if the peer has given up its turn. */
  async #send(sending: Sending, file: number | undefined): Promise<boolean> {
    const { name } = this;
    const { link, id } = sending;
    const size = Math.min(largestPiece, Math.floor(link.window / 2));
    while (!link.hasEnded) {
      if (!(await until(() => link.hasRoom(name), turnMs))) return false;
      const bytes = file === undefined ? undefined : orNothing(() => host.read(file, size, sending.offset));
      if (!bytes?.length) {
        link.send<CopyMessage>({ type: "copy-end", name, id, isWhole: !!bytes });
        break;
      }
      sending.offset += bytes.length;
      link.sendOn<CopyMessage & { type: "copy-piece" }>(name, { type: "copy-piece", name, id, bytes });
    }
    return true;
  }
}

/** Connects this pod's copies to the links that begin from now on. */
export function shareCopies<P extends Peer>(peers: Peers<P>, copies: Copy[]): void {
  const receive = (message: CopyMessage, { link }: Peer): void =>
    copies.find(({ name }) => name === message.name)?.receive(message, link);
  peers.handle<CopyMessage>({
    "copy-held": receive,
    "copy-wanted": receive,
    "copy-piece": receive,
    "copy-end": receive,
  });
  for (const copy of copies)
    peers.watch({ onJoin: ({ link }) => copy.join(link), onLeave: ({ link }) => copy.leave(link) });
}
