import { backoffMs } from "../kube/backoff.ts";

/**
 * Runs one pass for a key. Resolves with the delay in milliseconds until the next pass, or with `undefined`
 * to wait for a change.
 */
export type Handler = (key: string) => Promise<number | undefined>;

export interface QueueOptions {
  workers: number;
  handle: Handler;
  /** Asked whenever a key is added. An urgent key runs before all that are not. */
  isUrgent: (key: string) => boolean;
  onError: (key: string, error: unknown, retryInMs: number) => void;
}

/** `setTimeout` fires at once beyond 2³¹ ms, so a longer wait is taken in steps. */
const longestTimerMs = 2 ** 31 - 1;

/**
 * Runs a handler for keys, the urgent ones first and otherwise in order of arrival, and never twice at once for one key.
 * A key that is added while it waits is merged; one added while it runs, runs once more. Failures back off key by key.
 */
export class Queue {
  readonly #waiting = new Set<string>();
  /** Those of the waiting keys that go first. */
  readonly #urgent = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #again = new Set<string>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #state: "new" | "started" | "stopped" = "new";

  constructor(private readonly options: QueueOptions) {}

  /** How many keys wait for a worker. */
  get depth(): number {
    return this.#waiting.size;
  }

  add(key: string): void {
    if (this.#state === "stopped") return;
    if (this.#running.has(key)) this.#again.add(key);
    else this.#wait(key);
    // Dispatch is deferred, so that a burst of watch events from one read causes only one pass.
    queueMicrotask(() => this.#dispatch());
  }

  start(): void {
    if (this.#state === "new") this.#state = "started";
    this.#dispatch();
  }

  /** Starts nothing more, and resolves when the passes under way have ended. */
  async stop(): Promise<void> {
    this.#state = "stopped";
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all(this.#running.values());
  }

  #wait(key: string): void {
    this.#waiting.add(key);
    if (this.options.isUrgent(key)) this.#urgent.add(key);
  }

  #dispatch(): void {
    while (this.#state === "started" && this.#running.size < this.options.workers) {
      const [key] = this.#urgent.size > 0 ? this.#urgent : this.#waiting;
      if (key === undefined) return;
      this.#urgent.delete(key);
      this.#waiting.delete(key);
      this.#running.set(key, this.#run(key));
    }
  }

  async #run(key: string): Promise<void> {
    // Each pass works out its own next deadline, so an earlier one's timer is obsolete.
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    const delayMs = await this.#attempt(key);
    this.#running.delete(key);
    if (this.#state === "stopped") return;
    if (this.#again.delete(key)) this.#wait(key);
    else if (delayMs !== undefined) {
      this.#timers.set(
        key,
        setTimeout(() => this.add(key), Math.min(Math.max(0, delayMs), longestTimerMs)),
      );
    }
    this.#dispatch();
  }

  async #attempt(key: string): Promise<number | undefined> {
    try {
      const delayMs = await this.options.handle(key);
      this.#failures.delete(key);
      return delayMs;
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      const retryInMs = backoffMs(failures, 100, 60_000);
      this.#failures.set(key, failures);
      this.options.onError(key, error, retryInMs);
      return retryInMs;
    }
  }
}
