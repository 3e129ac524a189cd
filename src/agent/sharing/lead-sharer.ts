import type { Container } from "../container.ts";
import {
  type Agreement,
  addTo,
  type Change,
  type Clash,
  Ledger,
  listSome,
  showPath,
} from "../decide/ledger.ts";
import { randomName } from "../files/store.ts";
import { isWritable, removeTree, typeOf, writeFile } from "../system/files.ts";
import { orNothing } from "../system/host.ts";
import { Channel, ChannelEnded } from "./channel.ts";
import { SharedFolder } from "./folder.ts";
import type { Exchange, ExchangeResult, Scope } from "./messages.ts";
import { DiskFailure, Placement } from "./placing.ts";
import { sendFiles } from "./sending.ts";
import { chooseLeftOut, mostImageFiles, survey } from "./survey.ts";

/** The lead deals with only a few workers at once, so that its memory does not grow with their number. */
const mostAtOnce = 16;

/** The lead's sharer. It carries out one exchange at a time, as the ledger decides. */
export class LeadSharer {
  readonly #ledger = new Ledger();
  readonly #channels = new Map<number, Channel>();
  #scope!: Scope;
  #folder!: SharedFolder;
  /** A folder in which the lead can make a file. It is unset once a worker has looked for that file. */
  #markerFolder: string | undefined;
  #isOff = false;
  readonly #warnings: string[] = [];
  readonly #hasWarnedOf = new Set<string>();

  constructor(private readonly container: Container) {}

  async exchange({ start, admit, take, give }: Exchange): Promise<ExchangeResult> {
    if (start) this.#start(start);
    if (!this.#isOff && admit.length > 0) await this.#admit(new Map(admit));
    const clashes = this.#isOff ? [] : await this.#take(take);
    if (!this.#isOff && give.length > 0) await this.#give(give);
    return { type: "exchanged", clashes, warnings: this.#warnings.splice(0), isOff: this.#isOff };
  }

  #start({ podStartedAt, ...start }: NonNullable<Exchange["start"]>): void {
    const { root } = start;
    const leftOut = chooseLeftOut({ ...start, leftOut: [] }, podStartedAt);
    const scope = (this.#scope = { ...start, leftOut });
    this.#markerFolder = isWritable(root)
      ? "."
      : [...survey(scope)].find(
          ([path, status]) => typeOf(status) === "folder" && isWritable(`${root}/${path}`),
        )?.[0];
    if (leftOut.length > 0 && this.#markerFolder) {
      const what = leftOut[0] === "" ? "it" : listSome(leftOut.map(showPath));
      this.#warnings.push(
        `the image has over ${mostImageFiles} files in ${showPath(root)}, so the pods do not share changes in ${what}; to share all, choose another working directory`,
      );
    }
    this.#isOff = !this.#markerFolder || leftOut[0] === "";
    if (!this.#isOff) this.#folder = new SharedFolder(scope);
  }

  /** A hook may have entered a volume that all the pods mount, which the spec does not show. A marker finds that out. */
  async #admit(channels: Map<number, number>): Promise<void> {
    const scope = this.#scope;
    for (const [rank, number] of channels) {
      this.#drop(rank);
      this.#channels.set(rank, (await Channel.open(this.container.socketPath, number))!);
      this.#ledger.admit(rank);
    }
    const marker = this.#markerFolder && `${this.#markerFolder}/.muster-partial-${randomName()}`;
    if (marker) orNothing(() => writeFile(`${scope.root}/${marker}`, ""));
    await this.#withEach(channels.keys(), async (channel, rank) => {
      await channel.send({ type: "admit", scope, marker });
      const { seesMarker, problem, list } = await channel.receive<"admitted", string>();
      this.#markerFolder = undefined;
      this.#isOff ||= seesMarker;
      if (problem) this.#warnOnce("folder", rank, `cannot use ${showPath(scope.root)}: ${problem}`);
      if (problem) this.#drop(rank);
      // What an attempt under an earlier lead has left in the worker is replaced by what this lead has there.
      for (const path of list) if (!this.#ledger.has(path)) this.#folder.unsettle(path);
    });
    if (marker) removeTree(`${scope.root}/${marker}`);
  }

  #recordOwnChanges(): void {
    for (const change of this.#folder.look()) {
      this.#ledger.record(change);
      this.#folder.settle(change.path);
    }
  }

  async #take(ranks: number[]): Promise<Clash[]> {
    const changes = new Map<number, Change[]>();
    await this.#withEach(ranks, async (channel, rank) => {
      await channel.send({ type: "look" });
      const { list } = await channel.receive<"changes", Change>();
      if (list.length > 0) changes.set(rank, list);
    });
    if (changes.size === 0) return [];
    this.#recordOwnChanges();
    const { agreements, clashes, overruled: settled } = this.#ledger.rule(changes);
    const bySender = new Map<number, Agreement[]>();
    for (const agreement of agreements) addTo(bySender, agreement.ranks[0]!, agreement);
    await this.#withEach(bySender.keys(), async (channel, sender) => {
      const own = bySender.get(sender)!;
      const placement = new Placement(this.#folder, channel);
      try {
        await placement.run(own.map(({ change }) => change));
      } finally {
        for (const { change, ranks } of own) {
          if (placement.busy.has(change.path)) clashes.push({ path: change.path, ranks: [0, ...ranks] });
          if (!placement.made.has(change.path)) continue;
          this.#ledger.record(change, ranks);
          for (const rank of ranks) addTo(settled, rank, change.path);
        }
      }
      for (const message of placement.denied.values()) throw new DiskFailure(`it cannot write ${message}`);
    });
    await this.#withEach(settled.keys(), async (channel, rank) => {
      await channel.send({ type: "settle" }, settled.get(rank));
      await channel.receive<"settled">();
    });
    return clashes;
  }

  async #give(ranks: number[]): Promise<void> {
    this.#recordOwnChanges();
    await this.#withEach(ranks, async (channel, rank) => {
      const owed = this.#ledger.owedTo(rank);
      if (owed.length === 0) return this.#ledger.noteGiven(rank, []);
      await channel.send({ type: "give" }, owed);
      for (;;) {
        const answer = await channel.receive<"want" | "given", string>();
        if (answer.type === "given") {
          if (answer.denied) this.#warnOnce("denied", rank, `cannot be given ${answer.denied}`);
          return this.#ledger.noteGiven(rank, answer.list);
        }
        await sendFiles(channel, this.#folder, answer.list);
      }
    });
  }

  /** A worker whose channel has ended is passed over. The lead's agent knows of that from the worker's link. */
  async #withEach(
    ranks: Iterable<number>,
    use: (channel: Channel, rank: number) => Promise<void>,
  ): Promise<void> {
    const waiting = [...ranks];
    const serve = async (): Promise<void> => {
      for (let rank; (rank = waiting.shift()) !== undefined; ) {
        const channel = this.#channels.get(rank);
        try {
          if (channel) await use(channel, rank);
        } catch (error) {
          if (!(error instanceof ChannelEnded)) throw error;
          this.#drop(rank);
        }
      }
    };
    await Promise.all(waiting.slice(0, mostAtOnce).map(serve));
  }

  #drop(rank: number): void {
    this.#channels.get(rank)?.close();
    this.#channels.delete(rank);
  }

  #warnOnce(topic: string, rank: number, problem: string): void {
    if (!this.#hasWarnedOf.has(topic))
      this.#warnings.push(`pod ${this.container.settings.name}-${rank} ${problem}`);
    this.#hasWarnedOf.add(topic);
  }
}
