import type { Message } from "../../protocol/frames.ts";
import { type Pod, PodLoss } from "../pod.ts";
import { after, every, now, sleep, until } from "../system/loop.ts";
import { connect, isAddress } from "../system/network.ts";
import { Connection } from "../system/stream.ts";
import { encrypt } from "./handshake.ts";
import { Link, windowFor } from "./link.ts";
import { carry, type Hello, heartbeatMs, type Peer, Peers, type Welcome } from "./peers.ts";

export interface LeadPeer extends Peer {
  incarnation: string;
  /** The address at which this pod reached the lead, unless a runtime carries the link. */
  address?: string;
}

const handshakeMs = 10_000;
/** DNS may cache a name that is looked up too early as missing, so the address from the operator has a head start. */
const headStartMs = 2000;

/** A member's end of its link. It has one lead at a time, and leaves a silent one only when another answers. */
export class Uplink extends Peers<LeadPeer> {
  lead: LeadPeer | undefined;
  /** The leads that this pod has left for a later one. */
  readonly #formerLeads = new Set<string>();
  #latestLead: string | undefined;

  constructor(private readonly pod: Pod) {
    super();
    every(heartbeatMs(pod.settings.maxSize), () => this.lead?.link.expire(now()));
  }

  /** Whether there is a lead that has been heard from lately. */
  get isAnswering(): boolean {
    const link = this.lead?.link;
    return !!link?.carrier && now() < link.heardAt + 3 * heartbeatMs(this.pod.settings.maxSize);
  }

  /** Takes the link of the lead's own pod. */
  adopt(link: Link): void {
    this.#begin({
      link,
      incarnation: this.pod.introduction.incarnation,
      address: this.pod.introduction.address,
    });
  }

  /** Looks for the lead whenever none answers. It rejects if a later pod has taken this pod's rank. */
  async dialForever(): Promise<never> {
    const { maxSize, leadName } = this.pod.settings;
    for (;;) {
      await until(() => !this.isAnswering);
      for (let began = now(), lookUpAt = began + headStartMs; !this.isAnswering; ) {
        const known = [this.pod.annotation("lead-ip"), this.lead?.address ?? ""].filter(isAddress);
        await this.#dialAny([...new Set(known)]);
        if (!this.isAnswering && now() >= lookUpAt) {
          await this.#dialAny(
            (await this.pod.resolve(leadName)).filter((address) => !known.includes(address)),
          );
          lookUpAt = now() + 500 + 4 * maxSize;
        }
        if (!this.isAnswering) await sleep(now() < began + 5000 ? 25 + maxSize / 2 : 250 + maxSize);
      }
    }
  }

  /** Greets the lead over a connection, and goes on with the link that it gives. */
  async greet(connection: Connection<Message, Message>, address?: string): Promise<void> {
    const cancel = after(handshakeMs, () => connection.close());
    await encrypt(connection, this.pod.key, "worker");
    // The count of messages must not change between this greeting and the switch to the new connection.
    const known = this.lead;
    const received = known?.link.received ?? 0;
    const hello: Hello = {
      type: "hello",
      member: this.pod.introduction,
      owner: this.pod.owner,
      lead: known?.incarnation,
      received,
    };
    connection.send(hello);
    const answer = (await connection.receive()) as Welcome | undefined;
    cancel();
    if (answer?.type === "refused" && answer.isFinal)
      throw new PodLoss("a later pod has taken this pod's rank");
    if (answer?.type !== "welcome" || this.#formerLeads.has(answer.lead)) return connection.close();
    if (!answer.isResumed) {
      if (this.#latestLead && this.#latestLead !== answer.lead) this.#formerLeads.add(this.#latestLead);
      this.lead?.link.end();
      const link = new Link(windowFor(this.pod.settings.maxSize));
      this.#begin({ link, incarnation: answer.lead, address });
      void carry(link, connection, 0);
    } else if (known === this.lead && known?.link.received === received)
      void carry(known.link, connection, answer.received);
    else connection.close();
  }

  /** Tells the lead that this pod is about to exit, and gives the last messages a moment to arrive. */
  async close(): Promise<void> {
    const link = this.lead?.link;
    link?.sayGoodbye();
    await until(() => !link?.carrier, 2000);
  }

  #begin(lead: LeadPeer): void {
    [this.lead, this.#latestLead] = [lead, lead.incarnation];
    this.join(lead, () => (this.lead = undefined));
  }

  async #dialAny(addresses: string[]): Promise<void> {
    for (const address of addresses) {
      const stream = this.isAnswering ? undefined : await connect(address, this.pod.settings.linkPort);
      if (stream) await this.greet(new Connection(stream), address);
    }
  }
}
