import type { Message } from "../../protocol/frames.ts";
import { formatReport } from "../../protocol/report.ts";
import type { UsageAnswer, UsageMessage, UsageOrder, UsageRequest } from "../../protocol/usage.ts";
import type { Hub, MemberPeer } from "../link/hub.ts";
import type { Pod } from "../pod.ts";
import { now, sleep, until } from "../system/loop.ts";
import { Tally } from "./tally.ts";

/** A pod that is lost takes at most this much of its figures with it, unless the cluster is large. */
const longestPauseMs = 10_000;
/** Each reading costs the lead some time, so a large cluster is asked less often. */
const pausePerPodMs = 100;

/** The lead's side of usage. It asks the pods for readings, and keeps their sum in its report. */
export class Collector {
  readonly #tally = new Tally();
  #round = 0;
  /** The pods that have yet to answer the latest round. */
  #awaited = new Set<MemberPeer>();
  #finishing: Promise<void> | undefined;

  constructor(
    private readonly pod: Pod,
    private readonly hub: Hub,
  ) {
    hub.handle<UsageMessage>({
      usage: ({ round, reading }, member) => {
        if (reading) this.#tally.add(member, reading, now());
        if (round === this.#round) this.#awaited.delete(member);
      },
    });
    hub.watch({ onLeave: (member) => this.#awaited.delete(member) });
    pod.control.serve<UsageRequest, Message, UsageAnswer>("usage", async (_, reader) => {
      await (this.#finishing ?? this.#gather().then(() => this.#save()));
      reader.send({ type: "report", text: formatReport(pod.report) });
      await reader.receive();
    });
  }

  beginAttempt(attempt: number): void {
    const isFirst = this.#tally.startedAt === undefined;
    this.#tally.beginAttempt(attempt, attempt + this.pod.earlierAttempts, now());
    if (isFirst) void this.#keepGathering();
  }

  /** Takes the last readings, once. */
  finish(): Promise<void> {
    return (this.#finishing ??= this.#gather().then(() => this.#save()));
  }

  /** The report is kept fairly fresh, because the kernel may kill the whole container for lack of memory. */
  async #keepGathering(): Promise<void> {
    const ageNow = (): number => now() - this.#tally.startedAt!;
    for (let savedAge = 0; ; ) {
      // The pauses grow until they are as long as an interval, and then end with the intervals.
      const least = Math.min(Math.max(pausePerPodMs, ageNow()), this.#tally.intervalMs, longestPauseMs);
      const pauseMs = least * Math.ceil((this.hub.members.size * pausePerPodMs) / least || 1);
      await sleep(pauseMs < this.#tally.intervalMs ? pauseMs : pauseMs - (ageNow() % pauseMs));
      if (this.#finishing) return;
      await this.#gather();
      if (this.#finishing || ageNow() < savedAge + Math.min(savedAge / 8, 60_000)) continue;
      savedAge = ageNow();
      this.#save();
    }
  }

  /** A pod on a lost node may never answer, and figures are not worth holding up the result. */
  async #gather(): Promise<void> {
    if (this.#tally.startedAt === undefined) return;
    const order: UsageOrder = { type: "read-usage", round: ++this.#round };
    const members = [...this.hub.members.values()];
    this.#awaited = new Set(members.filter((member) => this.hub.isAnswering(member)));
    for (const { link } of this.#awaited) link.send(order);
    await until(() => this.#awaited.size === 0, 2000 + members.length);
  }

  #save(): void {
    this.pod.addToReport(this.#tally.report);
  }
}
