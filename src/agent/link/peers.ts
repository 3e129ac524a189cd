import { largestFrame, type Message } from "../../protocol/frames.ts";
import { now } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";
import type { Link } from "./link.ts";

/** What both ends of a link have in common: the routing of its messages. */

/** The other end of a link. */
export interface Peer {
  link: Link;
}

/** Passes a connection's messages to a link, until the connection ends. */
export async function carry(link: Link, connection: Connection, receivedByPeer: number): Promise<void> {
  connection.splitter.limit = largestFrame;
  link.attach(connection, receivedByPeer, now());
  for (let message; (message = await connection.receive()); ) link.receive(connection, message, now());
  link.detach(connection, now());
}

/** Lets the parts of the agent share the links: each says which messages it handles. */
export class Peers<P extends Peer> {
  readonly #handlers = new Map<string, (message: never, peer: P) => void>();
  readonly #watchers: { onJoin?: (peer: P) => void; onLeave?: (peer: P) => void }[] = [];

  /** Takes a handler for each type of some messages. */
  handle<M extends Message>(
    handlers: { [Type in M["type"]]?: (message: Extract<M, { type: Type }>, peer: P) => void },
  ): void {
    for (const [type, handler] of Object.entries(handlers)) this.#handlers.set(type, handler as never);
  }

  /** Is told of each link that begins, and of each that ends for good. */
  watch(watcher: { onJoin?: (peer: P) => void; onLeave?: (peer: P) => void }): void {
    this.#watchers.push(watcher);
  }

  protected join(peer: P, forget: () => void): void {
    peer.link.onMessage = (message) => this.#handlers.get(message.type)?.(message as never, peer);
    peer.link.onEnd = () => {
      forget();
      for (const { onLeave } of this.#watchers) onLeave?.(peer);
    };
    for (const { onJoin } of this.#watchers) onJoin?.(peer);
  }
}
