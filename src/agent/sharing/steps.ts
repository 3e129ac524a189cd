import type { Review } from "../decide/lead.ts";
import { describeClashes } from "../decide/ledger.ts";
import type { MemberPeer } from "../link/hub.ts";
import { PodFailure } from "../pod.ts";
import type { LeadRole } from "../roles.ts";
import { host, orNothing } from "../system/host.ts";
import { until } from "../system/loop.ts";
import { type ExchangeRequest, Exchanges } from "./exchanges.ts";

/** The workers that the next exchange is for. */
interface Round {
  take: Set<MemberPeer>;
  give: Set<MemberPeer>;
  done: Promise<void>;
}

/**
 * Lets the steps of a launcher script share the working directory. A step is one run of a launcher, such as `mpirun`. The
 * runtime calls `before` while none of the step's tasks has started, and `after` before the launcher returns to the
 * script. Both resolve with false if the attempt has been ended, and the launcher should then fail.
 */
export class SharedSteps {
  readonly #exchanges: Exchanges;
  /** The workers of each step that is running, by the step's name. */
  readonly #running = new Map<string, Map<number, MemberPeer>>();
  /** The workers with changes that differ from another pod's, while a step is running that may yet make them the same. */
  #unsettled = new Set<MemberPeer>();
  #nextRound: Round | undefined;
  #lastTurn: Promise<unknown> = Promise.resolve();
  #hasStarted = false;
  #isActive = false;
  /** Why the work has failed for good, and whether this attempt has lost a worker before the lead had its changes. */
  #fault: string | undefined;
  #hasLostChanges = false;

  constructor(private readonly role: LeadRole) {
    this.#exchanges = new Exchanges(role);
    void until(() => this.#exchanges.failure).then(() => this.#fail(this.#exchanges.failure!));
  }

  /**
   * Notes what every pod's folder holds before the script starts. `scratch` matches the absolute paths of the files and
   * folders that the runtime keeps for itself, and that are not shared. It may throw a `PodFailure`.
   */
  async beginAttempt(scratch?: RegExp): Promise<void> {
    const { state, settings, introduction } = this.role.pod;
    const root = orNothing(() => host.realpath(state.folder)) ?? "/";
    // The agent and the runtime keep their own files in the shared volume.
    if (!this.#hasStarted && (root === "/" || root === settings.paths.shared)) return;
    const start = { root, scratch: scratch?.source, podStartedAt: introduction.startedAt };
    const request = {
      start: this.#hasStarted ? undefined : start,
      admit: this.#workers(),
      isDispensable: () => true,
    };
    this.#hasStarted = true;
    await this.#inTurn(() => this.#exchanges.run(request));
    if (this.#exchanges.failure) throw new PodFailure("StartFailed", this.#exchanges.failure);
    this.#unsettled.clear();
    [this.#isActive, this.#hasLostChanges] = [!this.#exchanges.isOff, false];
  }

  /** Gives the pods of these ranks, or all, what has changed in the lead. It may be called again for more of a step's pods. */
  async before(step: string, ranks?: number[]): Promise<boolean> {
    if (!this.#isActive) return !this.#fault;
    const workers = this.#workers(ranks);
    const known = this.#running.get(step) ?? new Map<number, MemberPeer>();
    for (const worker of workers) known.set(worker.rank, worker);
    this.#running.set(step, known);
    if (workers.length > 0) await this.#join("give", workers);
    return this.#isSound;
  }

  /** Ends a step, and brings the changes of the pods of these ranks to the lead. */
  async after(step: string, ranks: number[]): Promise<boolean> {
    const known = this.#running.get(step);
    if (!known) return !this.#fault;
    this.#running.delete(step);
    await this.#join(
      "take",
      ranks.flatMap((rank) => known.get(rank) ?? []),
    );
    return this.#isSound;
  }

  /** Brings the changes that are still in any worker to the lead, and says what the sharing means for the result. */
  async endAttempt(): Promise<Review> {
    if (this.#isActive) {
      this.#isActive = false;
      this.#running.clear();
      await this.#inTurn(() => {
        const needed = this.#unsettled;
        return this.#exchange({ take: this.#workers(), isDispensable: (worker) => !needed.has(worker) }, []);
      });
    }
    const fault = this.#fault ?? this.#exchanges.failure;
    if (fault) return { fault };
    return this.#hasLostChanges ? { hasFailed: true, isLost: true } : {};
  }

  /** Whether the attempt's steps share anything. */
  get isActive(): boolean {
    return this.#isActive;
  }

  get #isSound(): boolean {
    return !this.#fault && !this.#exchanges.failure && !this.#hasLostChanges;
  }

  /** The workers that are ready, among these ranks. Those of a burst's remote clusters have ranks from `maxSize` on. */
  #workers(ranks?: number[]): MemberPeer[] {
    const { pod, hub, coordinator } = this.role;
    const { ready } = coordinator.lead;
    return (ranks ?? [...ready.keys()]).flatMap((rank) =>
      rank > 0 && rank < pod.settings.maxSize && ready.has(rank) ? (hub.members.get(rank) ?? []) : [],
    );
  }

  #inTurn<T>(use: () => Promise<T>): Promise<T> {
    const turn = this.#lastTurn.then(use);
    this.#lastTurn = turn;
    return turn;
  }

  /** All who ask while an exchange is under way share the next one. */
  #join(part: "take" | "give", workers: MemberPeer[]): Promise<void> {
    const round: Round = (this.#nextRound ??= {
      take: new Set(),
      give: new Set(),
      done: this.#inTurn(() => {
        this.#nextRound = undefined;
        return this.#exchange({ give: [...round.give] }, [...round.take]);
      }),
    });
    for (const worker of workers) round[part].add(worker);
    return round.done;
  }

  /** `finished` are the workers in which a step has ended. The attempt cannot do without their changes. */
  async #exchange(request: ExchangeRequest, finished: MemberPeer[]): Promise<void> {
    if (this.#fault) return;
    const { pod, coordinator } = this.role;
    const needed = new Set([...finished, ...this.#unsettled]);
    const take = [...new Set([...needed, ...(request.take ?? [])])];
    const wasQuiet = this.#running.size === 0;
    const clashes = await this.#exchanges.run({ ...request, take });
    const ranks = new Set(clashes.flatMap((clash) => clash.ranks));
    this.#unsettled = new Set(take.filter(({ rank }) => ranks.has(rank)));
    if (clashes.length > 0 && wasQuiet) this.#fail(describeClashes(clashes, pod.settings.name));
    const lost = [...needed].find(({ link }) => link.hasEnded);
    if (!lost) return;
    this.#hasLostChanges = true;
    coordinator.handle({ type: "finding", finding: { type: "loss", rank: lost.rank } });
  }

  #fail(message: string): void {
    if (this.#fault) return;
    this.#fault = message;
    this.role.pod.warn(message);
    this.role.coordinator.handle({ type: "finding", finding: { type: "fault", message } });
  }
}
