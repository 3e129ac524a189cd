import type { Logger } from "../../../../controller/environment.ts";
import { pause } from "../../../../kube/backoff.ts";
import { messageOf } from "../../../../kube/errors.ts";
import type { Failure } from "./failure.ts";

interface Execution {
  stop: AbortController;
  done: Promise<void>;
}

/**
 * How long running commands get at shutdown to end by themselves. It is enough for most, and well within a
 * pod's grace period.
 */
const drainMs = 3_000;
/** How long stopped jobs get at shutdown to store their results. */
const storeMs = 10_000;

/** The jobs that this process is running, by their Call's UID and their index. They outlive passes. */
export class Executions {
  readonly #byCall = new Map<string | undefined, Map<number, Execution>>();

  constructor(private readonly log: Logger) {}

  hasAny(uid: string | undefined): boolean {
    return this.#byCall.has(uid);
  }

  has(uid: string | undefined, index: number): boolean {
    return !!this.#byCall.get(uid)?.has(index);
  }

  /** Runs a job in the background. `onEnd` is called after the job has ended and is no longer listed here. */
  start(
    uid: string | undefined,
    index: number,
    run: (stop: AbortSignal) => Promise<void>,
    onEnd: () => void,
  ): void {
    const siblings = this.#byCall.get(uid) ?? new Map<number, Execution>();
    const stop = new AbortController();
    const done = run(stop.signal)
      .catch((error: unknown) => this.log.error({ uid, index, error: messageOf(error) }, "job lost"))
      .finally(() => {
        siblings.delete(index);
        if (siblings.size === 0) this.#byCall.delete(uid);
        onEnd();
      });
    this.#byCall.set(uid, siblings.set(index, { stop, done }));
  }

  /**
   * Stops the job with this index, or all of the Call's jobs if no index is given. Returns how many of them
   * have yet to end.
   */
  stop(uid: string | undefined, failure: Failure, index?: number): number {
    const chosen = [...(this.#byCall.get(uid) ?? [])].filter(
      ([each]) => index === undefined || each === index,
    );
    for (const [, { stop }] of chosen) stop.abort(failure);
    return chosen.length;
  }

  /** Gives the commands a moment to end by themselves, then stops them. */
  async close(): Promise<void> {
    const ended = new AbortController();
    const all = [...this.#byCall.values()].flatMap((siblings) => [...siblings.values()]);
    void Promise.all(all.map(({ done }) => done)).then(() => ended.abort());
    await pause(drainMs, ended.signal);
    const failure: Failure = {
      reason: "OutcomeUnknown",
      message: "outcome unknown: its controller was shut down",
      isHandover: true,
    };
    for (const { stop } of all) stop.abort(failure);
    await pause(storeMs, ended.signal);
  }
}
