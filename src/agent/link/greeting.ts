import type { Introduction } from "../../protocol/link.ts";
import { heartbeatMs, type Link } from "./link.ts";

/** The greeting that follows the handshake. It decides which link a connection carries, and does no I/O of its own. */

/** The worker speaks first. */
export interface Hello {
  type: "hello";
  member: Introduction;
  /** The MiniCluster's UID. The MiniClusters of a burst share a key, and each of the others must use its own lead. */
  owner: string;
  /** Counts this pod's greetings. A link is named by the number of the greeting that began it. */
  serial: number;
  /** The link that the pod has, if any: its lead's incarnation, its name, and how many of its messages have arrived. */
  link?: { lead: string; name: number; received: number };
}

export type Welcome =
  | { type: "welcome"; lead: string; startedAt: number; isResumed: boolean; received: number }
  /** Another pod has this rank. The refusal is final if that pod has replaced this one. */
  | { type: "refused"; isFinal: boolean };

/** The pod that has a rank now. */
export interface Holder extends Introduction {
  link: Link;
}

/** The lead's side. A welcome that is not a resumption ends the holder's link, and begins another. */
export class Admission {
  /** The incarnations whose rank another pod has taken. */
  readonly #replaced = new Set<string>();
  /** By rank: the name of the holder's link, and the number of its latest greeting. */
  readonly #greetings = new Map<number, { name: number; latest: number }>();

  constructor(private readonly lead: Introduction) {}

  answer({ member, serial, link }: Hello, holder: Holder | undefined, isHolderAnswering: boolean): Welcome {
    const { rank, incarnation } = member;
    if (this.#replaced.has(incarnation)) return { type: "refused", isFinal: true };
    if (rank === this.lead.rank) return { type: "refused", isFinal: false };
    if (holder?.incarnation === incarnation) {
      const known = this.#greetings.get(rank)!;
      // The network may deliver a greeting long after the pod has given up on it and has sent another.
      if (serial < known.latest) return { type: "refused", isFinal: false };
      known.latest = serial;
      // A pod that has missed a welcome still has its earlier link, which this lead has ended.
      if (link?.lead === this.lead.incarnation && link.name === known.name) return this.#welcome(holder.link);
    } else if (holder) {
      // A pod on a node that was cut off may come back after it has been replaced, and must not push the new one out.
      if (member.startedAt >= holder.startedAt) this.#replaced.add(holder.incarnation);
      else if (isHolderAnswering) return { type: "refused", isFinal: false };
    }
    this.#greetings.set(rank, { name: serial, latest: serial });
    return this.#welcome();
  }

  #welcome(resumed?: Link): Welcome {
    const { incarnation: lead, startedAt } = this.lead;
    return { type: "welcome", lead, startedAt, isResumed: !!resumed, received: resumed?.received ?? 0 };
  }
}

/** A worker's side. Each method takes the link that the pod has at that moment. */
export class Greeter {
  #serial = 0;
  /** How many greetings in a row have run out of time. */
  #timeouts = 0;
  /** The latest link that has begun. */
  #latest: { lead: string; startedAt: number; name: number } | undefined;
  /** The leads that this pod has left for a later one. */
  readonly #formerLeads = new Set<string>();

  constructor(
    private readonly member: Introduction,
    private readonly owner: string,
  ) {}

  /**
   * How long to wait for the answer to the next greeting. The first try is short, so that there is time for another
   * before the link ends. Later ones are longer, since a lead that is only slow would otherwise never answer in time.
   */
  patienceMs(pods: number): number {
    return 1.5 * heartbeatMs(pods) * 2 ** Math.min(this.#timeouts, 2);
  }

  noteTimeout(): void {
    this.#timeouts++;
  }

  hello(link: Link | undefined): Hello {
    const { member, owner } = this;
    const latest = this.#latest;
    const known = link && latest && { lead: latest.lead, name: latest.name, received: link.received };
    return { type: "hello", member, owner, serial: ++this.#serial, link: known };
  }

  /** Whether the connection begins a new link, resumes the present one, or is of no use. */
  take(
    hello: Hello,
    welcome: Welcome & { type: "welcome" },
    link: Link | undefined,
  ): "begin" | "resume" | "close" {
    const { lead, startedAt, isResumed } = welcome;
    const latest = this.#latest;
    this.#timeouts = 0;
    if (this.#formerLeads.has(lead)) return "close";
    // The lead sends again from the count in the greeting, so no message may have arrived since.
    if (isResumed)
      return link && link.received === hello.link?.received && latest?.name === hello.link.name
        ? "resume"
        : "close";
    if (latest && latest.lead !== lead && latest.startedAt <= startedAt) this.#formerLeads.add(latest.lead);
    this.#latest = { lead, startedAt, name: hello.serial };
    return "begin";
  }
}
