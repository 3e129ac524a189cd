import { hasStatus, messageOf } from "../../kube/errors.ts";
import type { Lease } from "../../kube/objects.ts";
import { leases } from "../../kube/resources.ts";
import type { Environment } from "../controller.ts";
import { type OtherLeases, termMs } from "./other-leases.ts";
import { claimIn, scopeLabel } from "./scope.ts";
import { type Stopwatch, startStopwatch } from "./stopwatch.ts";

/** A leader writes only if it has looked at the other Leases this recently, however long its term. */
export const freshMs = 10_000;

/** The leader could not renew in time, and has stopped acting. */
export class LeaseLostError extends Error {
  constructor() {
    super("the lease could not be renewed in time");
  }
}

export function microTime(epochMs: number): string {
  return new Date(epochMs).toISOString().replace("Z", "000Z");
}

/** Keeps a Lease. It counts as lost two thirds of the way through a term, before a rival may take it. */
export class LeaseRenewal {
  readonly #lost = new AbortController();
  readonly lost = this.#lost.signal;
  readonly #graceMs: number;
  readonly #renewals: NodeJS.Timeout;
  #deadline?: NodeJS.Timeout;
  #isOver = false;

  /** `sinceConfirmed` runs from when the write that won the Lease was sent. */
  constructor(
    private readonly environment: Environment,
    private readonly lease: Lease,
    private readonly otherLeases: OtherLeases,
    private sinceConfirmed: Stopwatch,
  ) {
    this.#graceMs = (termMs(lease) * 2) / 3;
    this.#renewals = setInterval(() => void this.#renew(), Math.min(termMs(lease) / 5, 3_000));
    this.#arm();
  }

  /** Throws unless it is safe to write. It reads the clock, since a process that was frozen has late timers. */
  readonly check = (): void => {
    if (this.#isLost() || this.sinceConfirmed() > freshMs) throw new LeaseLostError();
  };

  /** Stops renewing, and frees the Lease for the next. */
  async release(): Promise<void> {
    this.#isOver = true;
    clearInterval(this.#renewals);
    clearTimeout(this.#deadline);
    if (!this.#isLost()) await this.#update("/spec/holderIdentity", "").catch(() => undefined);
  }

  #isLost(): boolean {
    if (!this.#isOver && this.sinceConfirmed() > this.#graceMs) this.#lost.abort();
    return this.lost.aborted;
  }

  #arm(): void {
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.#lost.abort(), this.#graceMs - this.sinceConfirmed());
  }

  /** Conditional on the holder, not the version: a renewal whose answer was lost still changed that. */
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
        namespace: claimIn(this.lease).namespace,
        labelSelector: scopeLabel,
      });
      if (this.#isOver || this.#isLost() || sinceSent() > this.sinceConfirmed()) return;
      this.otherLeases.see(found, sentAt);
      this.sinceConfirmed = sinceSent;
      this.#arm();
    } catch (error) {
      if (this.#isOver) return;
      log.warn({ error: messageOf(error) }, "lease not renewed");
      if (hasStatus(error, 404, 422)) this.#lost.abort();
    }
  }
}
