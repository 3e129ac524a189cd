import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { keyOf, type Lease } from "../../kube/objects.ts";
import { leases } from "../../kube/resources.ts";
import { claimIn, covers, type LeaseScope, outranks, overlap, scopeLabel } from "./scope.ts";

/** How far another machine's clock is trusted, for a Lease that is seen for the first time. */
const skewMs = 30_000;

export function termMs({ spec }: Lease): number {
  return (spec?.leaseDurationSeconds ?? 0) * 1000;
}

function expiryOf(lease: Lease): number {
  return lease.spec?.holderIdentity ? Date.parse(lease.spec.renewTime ?? "") + termMs(lease) : 0;
}

/** Our Leases in every namespace or, for one who may not see those, in one. */
export async function visibleLeases(
  client: Client,
  namespace: string | undefined,
): Promise<{ found: Lease[]; isAll: boolean }> {
  const listing = client.list(leases, { labelSelector: scopeLabel });
  const all = await (namespace ? listing.catch(ignoring(403)) : listing);
  return {
    found: all ?? (await client.list(leases, { namespace, labelSelector: scopeLabel })),
    isAll: !!all,
  };
}

/** Whether an operator runs a controller for a namespace now; `undefined` if we may not see enough Leases to tell. */
export async function isOperatorActive(
  client: Client,
  namespace: string,
  controller: string,
): Promise<boolean | undefined> {
  const { found = [], isAll } = { ...(await visibleLeases(client, namespace).catch(ignoring(403))) };
  const isActive = found.some((lease) => {
    const claim = claimIn(lease);
    return (
      !claim.names && overlap(claim, { namespace, controllers: [controller] }) && expiryOf(lease) > Date.now()
    );
  });
  return isActive || (isAll ? false : undefined);
}

/** The other live Leases whose claims overlap ours. One lives for a term after it was last seen to change. */
export class OtherLeases {
  #seen = new Map<string, { version?: string; until: number }>();
  #better: LeaseScope[] = [];
  /** Whether a rival that we do not give way to may not have noticed us yet. */
  mayAnyAct = false;
  /** The keys of those that neither give way nor are given way to. */
  equals: string[] = [];

  constructor(private readonly own: Lease) {}

  /** `askedAt` is when the list was asked for, by the monotonic clock. */
  see(found: Lease[], askedAt: number): void {
    const claim = claimIn(this.own);
    const others = found.filter(
      (lease) => keyOf(lease) !== keyOf(this.own) && overlap(claimIn(lease), claim),
    );
    this.#seen = new Map(others.map((lease) => [keyOf(lease), this.#sighting(lease)]));
    const live = others.filter((lease) => (this.#seen.get(keyOf(lease))?.until ?? 0) > askedAt);
    this.#better = live.filter((lease) => outranks(lease, this.own)).map(claimIn);
    this.mayAnyAct = this.#better.length < live.length;
    this.equals = live.filter((lease) => !outranks(lease, this.own) && !outranks(this.own, lease)).map(keyOf);
  }

  hold(controller: string, key: string): boolean {
    return this.#better.some((claim) => covers(claim, controller, key));
  }

  #sighting(lease: Lease): { version?: string; until: number } {
    const known = this.#seen.get(keyOf(lease));
    const version = lease.metadata.resourceVersion;
    if (known && known.version === version) return known;
    const isLive = known ? !!lease.spec?.holderIdentity : expiryOf(lease) + skewMs > Date.now();
    return { version, until: isLive ? performance.now() + termMs(lease) : 0 };
  }
}
