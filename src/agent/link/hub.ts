import type { Message } from "../../protocol/frames.ts";
import type { Introduction } from "../../protocol/link.ts";
import { type Pod, PodFailure } from "../pod.ts";
import { isSystemError } from "../system/host.ts";
import { every, now, until } from "../system/loop.ts";
import { acceptAll, listenOnPort, Strangers } from "../system/network.ts";
import { Connection } from "../system/stream.ts";
import { Admission, type Hello, type Welcome } from "./greeting.ts";
import { encrypt } from "./handshake.ts";
import { type Carrier, heartbeatMs, Link, windowFor } from "./link.ts";
import { carry, type Peer, Peers } from "./peers.ts";

export interface MemberPeer extends Peer, Introduction {}

const mostStrangers = 1024;
const handshakeMs = 10_000;

/** The lead's end of every link. */
export class Hub extends Peers<MemberPeer> {
  /** The pods that have a link, by rank. */
  readonly members = new Map<number, MemberPeer>();
  readonly #admission: Admission;

  constructor(private readonly pod: Pod) {
    super();
    this.#admission = new Admission(pod.introduction);
    every(heartbeatMs(pod.settings.maxSize), () => {
      for (const { link, rank } of this.members.values()) {
        link.expire(now(), pod.settings.maxSize);
        if (rank !== pod.rank) link.sendHeartbeat();
      }
    });
  }

  /** Accepts the links of this MiniCluster's other pods. */
  listen(): void {
    const { linkPort } = this.pod.settings;
    const strangers = new Strangers(mostStrangers, handshakeMs);
    try {
      void acceptAll(listenOnPort(linkPort), (stream) => {
        const connection = new Connection(stream);
        void strangers
          .admit(stream, () => this.#awaitHello(connection))
          .then((hello) =>
            hello?.owner === this.pod.owner ? this.#welcome(connection, hello) : connection.close(),
          );
      });
    } catch (error) {
      if (!isSystemError(error)) throw error;
      throw new PodFailure(
        "StartFailed",
        `the lead cannot listen for its workers on port ${linkPort}: ${error.message}`,
      );
    }
  }

  /** Serves a link that a runtime carries from a pod of another cluster. Resolves with whether an agent answered. */
  async serveCarried(connection: Connection, rank: number): Promise<boolean> {
    const hello = await this.#awaitHello(connection);
    if (hello) await this.#welcome(connection, { ...hello, member: { ...hello.member, rank } });
    return !!hello;
  }

  /** Links the lead's own pod as a member, and returns that member's end. */
  linkOwnPod(): Link {
    const ends = [this.#newLink(), this.#newLink()] as const;
    const carriers = [1, 0].map((other): Carrier => {
      const deliver = (message: Message): void => ends[other]!.receive(carriers[other]!, message, now());
      return { send: (message) => void Promise.resolve(message).then(deliver), close: () => undefined };
    });
    for (const [at, end] of ends.entries()) end.attach(carriers[at]!, 0, now());
    this.#add({ ...this.pod.introduction, link: ends[0] });
    return ends[1];
  }

  /** Whether a member has been heard from lately. */
  isAnswering(
    { link, rank }: MemberPeer,
    milliseconds = 3 * heartbeatMs(this.pod.settings.maxSize),
  ): boolean {
    return rank === this.pod.rank || link.isAnswering(now(), milliseconds);
  }

  /** Tells every worker that this lead is about to exit. */
  async close(): Promise<void> {
    const workers = [...this.members.values()].filter(({ rank }) => rank !== this.pod.rank);
    for (const { link } of workers) link.sayGoodbye();
    await until(() => workers.every(({ link }) => !link.carrier), 200);
  }

  #newLink(): Link {
    return new Link(windowFor(this.pod.settings.maxSize));
  }

  #add(member: MemberPeer): MemberPeer {
    this.members.set(member.rank, member);
    this.join(member, () => this.members.delete(member.rank));
    return member;
  }

  async #awaitHello(connection: Connection): Promise<Hello | undefined> {
    await encrypt(connection, this.pod.key, "lead");
    const hello = await connection.receive();
    return hello?.type === "hello" ? (hello as Hello) : undefined;
  }

  async #welcome(connection: Connection<Message, Welcome>, hello: Hello): Promise<void> {
    const { member } = hello;
    const holder = this.members.get(member.rank);
    const answer = this.#admission.answer(hello, holder, !!holder && this.isAnswering(holder));
    connection.send(answer);
    if (answer.type === "refused") return connection.end(handshakeMs);
    if (answer.isResumed) return carry(holder!.link, connection, hello.link!.received);
    holder?.link.end();
    if (this.pod.settings.logging.debug) this.pod.say(`${member.pod} has connected from ${member.address}`);
    return carry(this.#add({ ...member, link: this.#newLink() }).link, connection, 0);
  }
}
