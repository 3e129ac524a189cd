import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { keyOf, type Lease } from "../../kube/objects.ts";
import { leases } from "../../kube/resources.ts";
import {
  covers,
  hasPriority,
  type LeaseScope,
  scopeLabel,
  scopeOf,
  scopesOverlap,
  trustedNamespace,
} from "./scope.ts";

/**
 * The clock difference that is allowed for when a Lease is first seen, and only its `renewTime` can show
 * whether it is live.
 */
const maxClockSkewMs = 30_000;

export function leaseDurationMs({ spec }: Lease): number {
  return (spec?.leaseDurationSeconds ?? 0) * 1000;
}

function expiryOf(lease: Lease): number {
  return lease.spec?.holderIdentity ? Date.parse(lease.spec.renewTime ?? "") + leaseDurationMs(lease) : 0;
}

/** Lists Muster's Leases in all namespaces. If RBAC forbids that, lists those in `namespace`. */
export async function listOperatorLeases(
  client: Client,
  namespace: string | undefined,
): Promise<{ found: Lease[]; isClusterWide: boolean }> {
  const listing = client.list(leases, { labelSelector: scopeLabel });
  const all = await (namespace ? listing.catch(ignoring(403)) : listing);
  return {
    found: all ?? (await client.list(leases, { namespace, labelSelector: scopeLabel })),
    isClusterWide: !!all,
  };
}

/**
 * Whether an operator now runs this controller for this namespace. The answer is `undefined` if none was
 * found but RBAC hides some Leases.
 */
export async function isOperatorActive(
  client: Client,
  namespace: string,
  controller: string,
): Promise<boolean | undefined> {
  const { found = [], isClusterWide } = {
    ...(await listOperatorLeases(client, namespace).catch(ignoring(403))),
  };
  const isActive = found.some((lease) => {
    const scope = scopeOf(lease);
    return (
      !scope.names &&
      scopesOverlap(scope, { namespace, controllers: [controller] }) &&
      expiryOf(lease) > Date.now()
    );
  });
  return isActive || (isClusterWide ? false : undefined);
}

/**
 * The live Lease of an operator for all namespaces that would tie with a new one whose Lease is in `leaseNamespace`.
 * Neither would give way, so both would act on the same objects.
 */
export async function findRival(
  client: Client,
  leaseNamespace: string,
  controllers: string[],
): Promise<Lease | undefined> {
  if (leaseNamespace === trustedNamespace) return undefined;
  const { found } = await listOperatorLeases(client, undefined);
  return found.find(
    (lease) =>
      ![leaseNamespace, trustedNamespace].includes(lease.metadata.namespace ?? "") &&
      !scopeOf(lease).namespace &&
      scopesOverlap(scopeOf(lease), { controllers }) &&
      expiryOf(lease) > Date.now(),
  );
}

/**
 * Tracks the live Leases of other processes whose scopes overlap ours. A Lease counts as live for its
 * duration after it was last seen to change.
 */
export class OtherLeases {
  #observed = new Map<string, { version?: string; expiresAt: number }>();
  #priorityScopes: LeaseScope[] = [];
  /** Whether a live Lease has no priority over ours. Its holder may not have seen our Lease yet, and may still act. */
  mustWaitForHandover = false;
  /** The keys of the live Leases that tie with ours, so that neither holder gives way. */
  tiedKeys: string[] = [];

  constructor(private readonly own: Lease) {}

  /** Takes in a new list of Leases. `requestedAt` is when the list was requested, by the monotonic clock. */
  update(found: Lease[], requestedAt: number): void {
    const scope = scopeOf(this.own);
    const others = found.filter(
      (lease) => keyOf(lease) !== keyOf(this.own) && scopesOverlap(scopeOf(lease), scope),
    );
    this.#observed = new Map(others.map((lease) => [keyOf(lease), this.#observe(lease)]));
    const live = others.filter((lease) => (this.#observed.get(keyOf(lease))?.expiresAt ?? 0) > requestedAt);
    this.#priorityScopes = live.filter((lease) => hasPriority(lease, this.own)).map(scopeOf);
    this.mustWaitForHandover = this.#priorityScopes.length < live.length;
    this.tiedKeys = live
      .filter((lease) => !hasPriority(lease, this.own) && !hasPriority(this.own, lease))
      .map(keyOf);
  }

  /** Whether a Lease with priority over ours covers the object with this key. */
  isHandledElsewhere(controller: string, key: string): boolean {
    return this.#priorityScopes.some((scope) => covers(scope, controller, key));
  }

  #observe(lease: Lease): { version?: string; expiresAt: number } {
    const known = this.#observed.get(keyOf(lease));
    const version = lease.metadata.resourceVersion;
    if (known && known.version === version) return known;
    const isLive = known ? !!lease.spec?.holderIdentity : expiryOf(lease) + maxClockSkewMs > Date.now();
    return { version, expiresAt: isLive ? performance.now() + leaseDurationMs(lease) : 0 };
  }
}
