import { hasStatus, messageOf } from "../../kube/errors.ts";
import type { Lease } from "../../kube/objects.ts";
import { leases } from "../../kube/resources.ts";
import type { Environment } from "../environment.ts";
import { leaseDurationMs, type OtherLeases } from "./other-leases.ts";
import { scopeLabel, scopeOf } from "./scope.ts";

/**
 * A leader stops writing if it has not listed the other Leases for this long, whatever its Lease's duration.
 */
export const maxListAgeMs = 10_000;

/** The leader could not renew its Lease in time, and has stopped acting. */
export class LeaseLostError extends Error {
  constructor() {
    super("the lease could not be renewed in time");
  }
}

/** Formats a time as Kubernetes' `MicroTime`, which has six decimals. */
export function microTime(epochMs: number): string {
  return new Date(epochMs).toISOString().replace("Z", "000Z");
}

/**
 * Renews a Lease in the background. The Lease counts as lost when two thirds of its duration pass with no
 * renewal, which is before another process may take it.
 */
export class LeaseRenewal {
  readonly #lost = new AbortController();
  readonly lost = this.#lost.signal;
  readonly #renewDeadlineMs: number;
  readonly #renewals: NodeJS.Timeout;
  #deadline?: NodeJS.Timeout;
  #isReleased = false;

  /** `sinceConfirmed` must have started when the request that acquired the Lease was sent. */
  constructor(
    private readonly environment: Environment,
    private readonly lease: Lease,
    private readonly otherLeases: OtherLeases,
    private sinceConfirmed: Stopwatch,
  ) {
    this.#renewDeadlineMs = (leaseDurationMs(lease) * 2) / 3;
    this.#renewals = setInterval(() => void this.#renew(), Math.min(leaseDurationMs(lease) / 5, 3_000));
    this.#resetDeadline();
  }

  /**
   * Throws unless it is safe to write. This reads the clock, because timers fire late in a process that was
   * frozen.
   */
  readonly assertLeading = (): void => {
    if (this.#isLost() || this.sinceConfirmed() > maxListAgeMs) throw new LeaseLostError();
  };

  /** Stops renewing, and releases the Lease so that a standby can take it at once. */
  async release(): Promise<void> {
    this.#isReleased = true;
    clearInterval(this.#renewals);
    clearTimeout(this.#deadline);
    if (!this.#isLost()) await this.#update("/spec/holderIdentity", "").catch(() => undefined);
  }

  #isLost(): boolean {
    if (!this.#isReleased && this.sinceConfirmed() > this.#renewDeadlineMs) this.#lost.abort();
    return this.lost.aborted;
  }

  #resetDeadline(): void {
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.#lost.abort(), this.#renewDeadlineMs - this.sinceConfirmed());
  }

  /**
   * Patches the Lease if we still hold it. The patch tests the holder and not the resourceVersion, because a
   * renewal whose response was lost has changed the resourceVersion without our knowing.
   */
  #update(path: string, value: string): Promise<Lease> {
    return this.environment.client.patch(leases, this.lease.metadata, [
      { op: "test", path: "/spec/holderIdentity", value: this.lease.spec?.holderIdentity },
      { op: "replace", path, value },
    ]);
  }

  async #renew(): Promise<void> {
    const { client, log } = this.environment;
    const [sentAt, sinceSent] = [performance.now(), startStopwatch()];
    if (this.#isLost()) return;
    try {
      await this.#update("/spec/renewTime", microTime(Date.now()));
      const found = await client.list(leases, {
        namespace: scopeOf(this.lease).namespace,
        labelSelector: scopeLabel,
      });
      // The last test drops this renewal if a later one has already been confirmed.
      if (this.#isReleased || this.#isLost() || sinceSent() > this.sinceConfirmed()) return;
      this.otherLeases.update(found, sentAt);
      this.sinceConfirmed = sinceSent;
      this.#resetDeadline();
    } catch (error) {
      if (this.#isReleased) return;
      log.warn({ error: messageOf(error) }, "lease not renewed");
      if (hasStatus(error, 404, 422)) this.#lost.abort();
    }
  }
}

/** Returns the milliseconds since the stopwatch was started. */
export type Stopwatch = () => number;

/**
 * Starts a stopwatch that never reports too little time. It takes the larger of two clocks, because the
 * monotonic clock stops while a machine sleeps, and the wall clock can be set back.
 */
export function startStopwatch(): Stopwatch {
  const [monotonic, wall] = [performance.now(), Date.now()];
  return () => Math.max(performance.now() - monotonic, Date.now() - wall);
}
