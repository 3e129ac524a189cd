import type { Hub } from "../../../../agent/link/hub.ts";
import type { Pod } from "../../../../agent/pod.ts";
import { now, sleep } from "../../../../agent/system/loop.ts";
import type { Broker } from "./broker.ts";
import { formatRange } from "./idset.ts";
import type { FluxOrder } from "./settings.ts";

/**
 * When the cluster is to shrink, this drains the ranks that will go and, once they are idle, makes their pods unready.
 * The operator then removes those pods.
 */
export class Drainer {
  /** When the cluster last grew. */
  grownAt = 0;
  #size: number;
  /** The first drained rank, and whether the drained ranks have been found idle. */
  #drained: { first: number; isIdle?: boolean } | undefined;

  constructor(
    private readonly pod: Pod,
    private readonly hub: Hub,
    private readonly broker: Broker,
  ) {
    this.#size = pod.settings.size;
    if (pod.settings.maxSize > 1) void this.#run();
  }

  async #run(): Promise<void> {
    for (; this.broker.child.isRunning; await sleep(1000 - (now() % 1000))) {
      const wanted = this.pod.wantedSize ?? this.#size;
      if (wanted > this.#size) this.grownAt = now();
      if (wanted !== this.#size) await this.#resize(wanted);
      if (this.#drained) await this.#goOnDraining(this.#drained);
    }
  }

  async #resize(size: number): Promise<void> {
    this.#size = size;
    await this.#undrain();
    if (!this.#hasAnyFrom(size)) return;
    this.#drained = { first: size };
    this.pod.say(`draining ranks ${this.#ranksFrom(size)}`);
    await this.broker.flux([
      "resource",
      "drain",
      "--force",
      this.#ranksFrom(size),
      "the MiniCluster is shrinking",
    ]);
  }

  async #goOnDraining(drained: { first: number; isIdle?: boolean }): Promise<void> {
    if (!this.#hasAnyFrom(drained.first)) return this.#undrain();
    if (!drained.isIdle) {
      const { code, stdout } = await this.broker.flux([
        "resource",
        "status",
        "-s",
        "draining",
        "-no",
        "{ranks}",
      ]);
      drained.isIdle = code === 0 && !stdout.trim();
    }
    if (drained.isIdle) this.#tell(drained.first, true);
  }

  async #undrain(): Promise<void> {
    const first = this.#drained?.first;
    this.#drained = undefined;
    if (first === undefined) return;
    await this.broker.flux(["resource", "undrain", this.#ranksFrom(first)]);
    this.#tell(first, false);
  }

  #tell(first: number, isDrained: boolean): void {
    for (const { rank, link } of this.hub.members.values())
      if (rank >= first && rank < this.pod.settings.maxSize)
        link.send<FluxOrder>({ type: "drained", isDrained });
  }

  #hasAnyFrom(first: number): boolean {
    return [...this.hub.members.keys()].some((rank) => rank >= first && rank < this.pod.settings.maxSize);
  }

  #ranksFrom(first: number): string {
    return formatRange(first, this.pod.settings.maxSize - 1);
  }
}
