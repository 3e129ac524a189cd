import type { Message } from "../../protocol/frames.ts";
import { type Clash, listSome } from "../decide/ledger.ts";
import type { MemberPeer } from "../link/hub.ts";
import type { LeadRole } from "../roles.ts";
import { now, until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";
import type { ChannelRequest, Exchange, ExchangeResult, SharingMessage } from "./messages.ts";
import { runSharer } from "./sharer.ts";
import { Tunnel } from "./tunnel.ts";

export interface ExchangeRequest {
  start?: Exchange["start"];
  /** The workers that start afresh, even if they have taken part before. */
  admit?: MemberPeer[];
  take?: MemberPeer[];
  give?: MemberPeer[];
  /** Whether the exchange may go on without a worker that has fallen silent. */
  isDispensable?: (worker: MemberPeer) => boolean;
}

/** An exchange says what it is waiting for once it has taken this long. */
const noticeMs = 30_000;

/** The lead agent's hold on its sharer, and on the channels to the workers' sharers. */
export class Exchanges {
  /** Why a sharer has failed, if one has. */
  failure: string | undefined;
  /** Whether the sharer has found that nothing is to be shared. */
  isOff = false;
  readonly #tunnels = new Map<number, Tunnel>();
  #sharer: Connection<ExchangeResult, Exchange> | undefined;
  #lastChannel = 0;

  constructor(private readonly role: LeadRole) {
    const { pod, hub } = role;
    hub.handle<SharingMessage>({
      "sharing-frame": (frame, { rank, link }) => void Tunnel.deliver(this.#tunnels.get(rank), frame, link),
      "sharing-failed": ({ message }) => void (this.failure ??= message),
    });
    hub.watch({ onLeave: ({ rank }) => this.#tunnels.get(rank)?.close() });
    pod.control.serve<ChannelRequest>("sharing-channel", ({ channel }, sharer) =>
      [...this.#tunnels.values()].find((tunnel) => tunnel.channel === channel)?.serve(sharer),
    );
    pod.control.serve<Message, ExchangeResult, Exchange>("sharing-orders", (_, sharer) => {
      this.#sharer = sharer;
      return until(() => sharer.isClosed);
    });
  }

  /** Carries out one exchange, and resolves with its clashes. The next may begin only after that. */
  async run(request: ExchangeRequest): Promise<Clash[]> {
    const { pod } = this.role;
    const { start, admit = [], take = [], give = [] } = request;
    if (start) void runSharer(pod).then((message) => (this.failure ??= message));
    await until(() => this.#sharer ?? this.failure);
    if (this.failure || this.isOff) return [];
    const newcomers = [...admit, ...give.filter((worker) => !this.#hasTunnel(worker))];
    const channels = newcomers.flatMap((worker) => (worker.link.hasEnded ? [] : [this.#open(worker)]));
    const ranksOf = (workers: MemberPeer[]): number[] =>
      workers.flatMap((worker) => (this.#hasTunnel(worker) ? worker.rank : []));
    this.#sharer!.send({
      type: "exchange",
      start,
      admit: channels,
      take: ranksOf(take),
      give: ranksOf(give),
    });
    const result = await this.#awaitResult([...new Set([...admit, ...take, ...give])], request.isDispensable);
    this.isOff = !!result?.isOff;
    for (const warning of result?.warnings ?? []) pod.say(`warning: ${warning}`);
    return result?.clashes ?? [];
  }

  #hasTunnel({ rank, link }: MemberPeer): boolean {
    const tunnel = this.#tunnels.get(rank);
    return tunnel?.link === link && !tunnel.hasEnded;
  }

  #open({ rank, link }: MemberPeer): [rank: number, channel: number] {
    this.#tunnels.get(rank)?.close();
    this.#tunnels.set(rank, new Tunnel(link, ++this.#lastChannel));
    return [rank, this.#lastChannel];
  }

  /** Resolves with nothing if a sharer fails. */
  async #awaitResult(
    workers: MemberPeer[],
    isDispensable: ExchangeRequest["isDispensable"],
  ): Promise<ExchangeResult | undefined> {
    const { pod, hub, coordinator } = this.role;
    let result: ExchangeResult | undefined;
    void this.#sharer!.receive().then((answer) => (result = answer));
    for (let noticeAt = now() + noticeMs; !(await until(() => result ?? this.failure, 1000)); ) {
      const silent = workers.filter((worker) => this.#hasTunnel(worker) && !hub.isAnswering(worker));
      for (const worker of silent) if (isDispensable?.(worker)) this.#tunnels.get(worker.rank)!.close();
      // A script that waits for its files to travel has not stalled.
      if (silent.length === 0) coordinator.handle({ type: "tick", isOutputHeldBack: true });
      if (now() < noticeAt) continue;
      noticeAt = Infinity;
      const names = listSome(silent.map(({ rank }) => `${pod.settings.name}-${rank}`));
      const cause = names && `; there is no answer from ${names}`;
      pod.say(
        `the pods have been exchanging changes to the working directory for ${noticeMs / 1000} s${cause}`,
      );
    }
    return result;
  }
}
