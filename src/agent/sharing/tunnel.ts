import { encodeFrame } from "../../protocol/frames.ts";
import type { Link } from "../link/link.ts";
import { until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";
import type { SharingMessage } from "./messages.ts";

export type SharingFrame = SharingMessage & { type: "sharing-frame" };

const stream = "sharing";

/** An agent's part of a channel. It carries its sharer's messages over a link, as fast as the other sharer takes them. */
export class Tunnel {
  #sharer: Connection | undefined;
  #isClosed = false;

  constructor(
    readonly link: Link,
    readonly channel: number,
  ) {}

  get hasEnded(): boolean {
    return this.#isClosed || this.link.hasEnded;
  }

  /** Carries a sharer's messages until the tunnel ends. */
  async serve(sharer: Connection): Promise<void> {
    const { link, channel } = this;
    this.#sharer = sharer;
    if (this.hasEnded) return;
    for (let message; (message = await sharer.receive()); ) {
      link.sendOn<SharingFrame>(stream, { type: "sharing-frame", channel, bytes: encodeFrame(message) });
      await until(() => link.hasRoom(stream) || this.#isClosed);
    }
  }

  /** Takes a frame from a link. One of an earlier channel is dropped. */
  static async deliver(tunnel: Tunnel | undefined, frame: SharingFrame, link: Link): Promise<void> {
    if (tunnel?.channel === frame.channel && tunnel.link === link) {
      // Only a channel's first message can come before the sharer has connected, since the sender waits for its answer.
      if (!tunnel.#sharer) await until(() => tunnel.#sharer ?? tunnel.hasEnded);
      tunnel.#sharer?.output.write(frame.bytes);
      await tunnel.#sharer?.output.drained();
    }
    link.consume(stream, frame);
  }

  close(): void {
    this.#isClosed = true;
    this.#sharer?.close();
  }
}
