import { askAgent } from "../control-socket.ts";
import type { Connection } from "../system/stream.ts";
import type { ChannelRequest, SharerMessage } from "./messages.ts";

/** The other pod has gone, or the lead has stopped waiting for it. */
export class ChannelEnded extends Error {}

const itemsPerMessage = 200;

type Received<Type, Item> = SharerMessage & { type: Type; list: Item[] };

/** One sharer's connection to another. Every method rejects with `ChannelEnded` once it has ended. */
export class Channel {
  private constructor(private readonly connection: Connection<SharerMessage, SharerMessage>) {}

  /** Resolves with nothing if the pod's agent has gone. */
  static async open(socketPath: string, channel?: number): Promise<Channel | undefined> {
    const request: ChannelRequest = { type: "sharing-channel", channel };
    const connection = await askAgent<SharerMessage, SharerMessage>(socketPath, request);
    return connection && new Channel(connection);
  }

  /** Resolves once the agent has the message, which it takes only as fast as the other sharer does. */
  async send(message: SharerMessage, list: unknown[] = []): Promise<void> {
    const { connection } = this;
    for (let at = 0; at < list.length; at += itemsPerMessage)
      await this.send({ type: "items", items: list.slice(at, at + itemsPerMessage) });
    connection.send(message);
    await connection.output.drained();
    if (connection.output.isBroken || connection.isClosed) throw new ChannelEnded();
  }

  /** The next message, with its list. The caller says which types can come, and what the list holds. */
  async receive<Type extends SharerMessage["type"], Item = never>(): Promise<Received<Type, Item>> {
    const list: unknown[] = [];
    for (let message; (message = await this.connection.receive()); ) {
      if (message.type !== "items") return { ...message, list } as Received<Type, Item>;
      list.push(...message.items);
    }
    throw new ChannelEnded();
  }

  close(): void {
    this.connection.close();
  }
}
