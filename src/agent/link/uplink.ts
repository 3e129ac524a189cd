import type { Message } from "../../protocol/frames.ts";
import { type Pod, PodLoss } from "../pod.ts";
import { after, every, now, sleep, until } from "../system/loop.ts";
import { connect, isAddress } from "../system/network.ts";
import { Connection } from "../system/stream.ts";
import { Greeter, type Welcome } from "./greeting.ts";
import { encrypt } from "./handshake.ts";
import { heartbeatMs, Link, windowFor } from "./link.ts";
import { carry, type Peer, Peers } from "./peers.ts";

export interface LeadPeer extends Peer {
  incarnation: string;
  /** The address at which this pod reached the lead, unless a runtime carries the link. */
  address?: string;
}

/** How long the greeting may take over a connection that a runtime carries, which is slow to make again. */
const carriedGreetingMs = 10_000;
/** DNS may cache a name that is looked up too early as missing, so the address from the operator has a head start. */
const headStartMs = 2000;

/** A member's end of its link. It has one lead at a time, and leaves a silent one only when another answers. */
export class Uplink extends Peers<LeadPeer> {
  lead: LeadPeer | undefined;
  readonly #greeter: Greeter;
  /** The addresses that DNS last gave for the lead, and when it may be asked again. */
  #resolved: string[] = [];
  #lookUpAt = 0;

  constructor(private readonly pod: Pod) {
    super();
    this.#greeter = new Greeter(pod.introduction, pod.owner);
    every(heartbeatMs(pod.settings.maxSize), () => this.lead?.link.expire(now(), pod.settings.maxSize));
  }

  /** Whether there is a lead that has been heard from lately. */
  get isAnswering(): boolean {
    return !!this.lead?.link.isAnswering(now(), 3 * heartbeatMs(this.pod.settings.maxSize));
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
    const { maxSize } = this.pod.settings;
    for (;;) {
      await until(() => !this.isAnswering);
      for (const began = now(); !this.isAnswering; ) {
        if (now() >= Math.max(began + headStartMs, this.#lookUpAt)) void this.#lookUp();
        const known = [this.pod.annotation("lead-ip"), this.lead?.address ?? ""].filter(isAddress);
        await this.#dialAny([...new Set([...known, ...this.#resolved.splice(0)])]);
        if (!this.isAnswering) await sleep(now() < began + 5000 ? 25 + maxSize / 2 : 250 + maxSize);
      }
    }
  }

  /** Greets the lead over a connection, and goes on with the link that it gives. */
  async greet(connection: Connection<Message, Message>, address?: string): Promise<void> {
    const patienceMs = address ? this.#greeter.patienceMs(this.pod.settings.maxSize) : carriedGreetingMs;
    const cancel = after(patienceMs, () => {
      this.#greeter.noteTimeout();
      connection.close();
    });
    await encrypt(connection, this.pod.key, "worker");
    const hello = this.#greeter.hello(this.lead?.link);
    connection.send(hello);
    const answer = (await connection.receive()) as Welcome | undefined;
    cancel();
    if (answer?.type === "refused" && answer.isFinal) {
      this.lead?.link.end();
      throw new PodLoss("a later pod has taken this pod's rank");
    }
    if (answer?.type !== "welcome") return connection.close();
    const use = this.#greeter.take(hello, answer, this.lead?.link);
    if (use === "close") return connection.close();
    if (use === "begin") {
      this.lead?.link.end();
      this.#begin({
        link: new Link(windowFor(this.pod.settings.maxSize)),
        incarnation: answer.lead,
        address,
      });
    }
    void carry(this.lead!.link, connection, answer.received);
  }

  /** Tells the lead that this pod is about to exit, and gives the last messages a moment to arrive. */
  async close(): Promise<void> {
    const link = this.lead?.link;
    link?.sayGoodbye();
    await until(() => !link?.carrier, 2000);
  }

  #begin(lead: LeadPeer): void {
    this.lead = lead;
    this.join(lead, () => (this.lead = undefined));
  }

  /** The pod goes on dialling meanwhile, since DNS may take longer to answer than a link waits for a connection. */
  async #lookUp(): Promise<void> {
    const { maxSize, leadName } = this.pod.settings;
    this.#lookUpAt = Infinity;
    this.#resolved = await this.pod.resolve(leadName);
    this.#lookUpAt = now() + 500 + 4 * maxSize;
  }

  async #dialAny(addresses: string[]): Promise<void> {
    for (const address of addresses) {
      const stream = this.isAnswering ? undefined : await connect(address, this.pod.settings.linkPort);
      if (stream) await this.greet(new Connection(stream), address);
    }
  }
}
