import { type Pod, PodFailure } from "../pod.ts";
import { exists } from "../system/files.ts";
import { isSystemError } from "../system/host.ts";
import { now, until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";
import { TransferFailure } from "./caller.ts";
import { Copy } from "./copies.ts";
import { copyPath, type InputName } from "./store.ts";

/** The command that the CLI runs offers an input to the pod's agent. The pod first looks elsewhere for `seconds`. */
export interface Offer {
  type: InputName;
  seconds: number;
}

export type OfferAnswer = { type: "wanted"; folder: string } | { type: "present" } | { type: "failing" };

/** How the command has fared. If its connection just ends, the transfer was cut. */
export type OfferOutcome = { type: "stored" } | { type: "failed"; message: string };

/** What is particular to one input. */
export interface InputRules {
  name: InputName;
  /** What messages call it, and the arguments of `muster resume` that send it again. */
  noun: string;
  resumeWords: string;
  /** How long the first pod waits for it while no pod has it, and how long any other does after the first. */
  patienceSeconds: [first: number, others: number];
  /** Whether an earlier pod of the job has left it where this one needs it. */
  isInPlace?(): boolean;
  /** Puts it in place from the copy that a peer has given. It may throw a `TransferFailure`. */
  place?(): Promise<void>;
}

const pollMs = 300;
const quietMs = 15_000;

/** Gets one input into this pod. The CLI sends it to the first pod alone, and the pods pass it on to each other. */
export class Supply {
  readonly copy: Copy;
  #state: "missing" | "arriving" | "present" | PodFailure = "missing";

  constructor(
    private readonly pod: Pod,
    private readonly rules: InputRules,
  ) {
    this.copy = new Copy(rules.name, copyPath(pod.container, rules.name));
    pod.control.serve<Offer, OfferOutcome, OfferAnswer>(rules.name, (offer, connection) =>
      this.#takeOffer(offer, connection),
    );
  }

  /** Resolves with whether the input has arrived. It rejects if the pod cannot store it. */
  async arrival(): Promise<boolean> {
    const hasArrived = await this.#wait();
    const isHeld = exists(this.copy.path);
    this.copy.announce(isHeld);
    if (!isHeld && this.pod.rank === 0) void this.#fetchForOthers();
    return hasArrived;
  }

  async #wait(): Promise<boolean> {
    const { pod, rules, copy } = this;
    const seconds = rules.patienceSeconds[pod.rank === 0 ? 0 : 1];
    const canFetch = (): boolean => this.#state === "missing" && copy.holders.size > 0;
    for (let since = now(), hasSaid = false; ; ) {
      if (!this.#isMissing()) since = now();
      if (canFetch()) await this.#fetch().then(() => (since = now()));
      if (this.#state instanceof PodFailure) throw this.#state;
      if (this.#state === "present") return true;
      // While the first pod may yet get the input, that pod decides how long to wait.
      if (pod.rank > 0 && copy.lackers.size === 0) since = now();
      else if (this.#state === "missing" && now() >= since + seconds * 1000) return false;
      if (!hasSaid && now() > since + quietMs) {
        hasSaid = true;
        const command = `muster resume ${pod.settings.name} ${rules.resumeWords}`;
        pod.say(`no pod has ${rules.noun}; waiting ${seconds} s for \`${command}\``);
      }
      await until(() => canFetch() || (this.#state !== "missing" && this.#state !== "arriving"), pollMs);
    }
  }

  #isMissing(): boolean {
    if (this.#state === "missing" && this.rules.isInPlace?.()) this.#state = "present";
    return this.#state === "missing";
  }

  async #fetch(): Promise<void> {
    this.#state = "arriving";
    try {
      const isWhole = await this.copy.fetch();
      if (isWhole && !this.rules.isInPlace?.()) await this.rules.place?.();
      this.#state = isWhole ? "present" : "missing";
    } catch (error) {
      if (!(error instanceof TransferFailure || isSystemError(error))) throw error;
      this.#state = this.#failure(error.message);
    }
  }

  /** A first pod that needs no copy itself still passes one from worker to worker, since they have no other link. */
  async #fetchForOthers(): Promise<void> {
    const { copy } = this;
    do await until(() => copy.holders.size > 0);
    while ((await copy.fetch().catch(() => undefined)) === false);
    copy.announce(exists(copy.path));
  }

  async #takeOffer({ seconds }: Offer, connection: Connection<OfferOutcome, OfferAnswer>): Promise<void> {
    const askAt = now() + seconds * 1000;
    const mustWait = (): boolean =>
      this.#state === "arriving" || (this.#state === "missing" && now() < askAt);
    while (mustWait()) await until(() => !mustWait(), pollMs);
    if (!this.#isMissing())
      return connection.send({ type: this.#state === "present" ? "present" : "failing" });
    this.#state = "arriving";
    connection.send({ type: "wanted", folder: this.pod.state.folder });
    const outcome = await connection.receive();
    if (!outcome) this.#state = "missing";
    else this.#state = outcome.type === "stored" ? "present" : this.#failure(outcome.message);
  }

  #failure(cause: string): PodFailure {
    const { pod } = this.pod.introduction;
    return new PodFailure("StartFailed", `pod ${pod} cannot store ${this.rules.noun}: ${cause}`);
  }
}
