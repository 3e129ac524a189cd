import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { pause } from "../../kube/backoff.ts";
import { ignoring, isTransient, messageOf } from "../../kube/errors.ts";
import type { Lease, Metadata } from "../../kube/objects.ts";
import { leases } from "../../kube/resources.ts";
import type { Environment } from "../environment.ts";
import { leaseDurationMs, listOperatorLeases, OtherLeases } from "./other-leases.ts";
import {
  LeaseLostError,
  LeaseRenewal,
  maxListAgeMs,
  microTime,
  type Stopwatch,
  startStopwatch,
} from "./renewal.ts";
import { type LeaseScope, scopeMetadata } from "./scope.ts";

/** The settings of one process's leader election. */
export interface ElectionOptions {
  /** Processes that name the same Lease lead one at a time. */
  lease: Metadata;
  leaseSeconds: number;
  scope: LeaseScope;
}

/**
 * How long a new leader waits for operators of lower priority. After this time, each of them has either seen
 * the new Lease or stopped writing.
 */
const handoverMs = maxListAgeMs + 5_000;

function withHolder(lease: Lease, { scope, leaseSeconds }: ElectionOptions, identity: string): Lease {
  const spec = {
    holderIdentity: identity,
    leaseDurationSeconds: leaseSeconds,
    renewTime: microTime(Date.now()),
  };
  return { metadata: { ...lease.metadata, ...scopeMetadata(scope) }, spec };
}

interface Acquired {
  lease: Lease;
  /** The time since the request that acquired the Lease was sent. */
  sinceSent: Stopwatch;
  otherLeases: OtherLeases;
  /** Whether another operator may still be acting on objects in our scope. */
  mustWait: boolean;
}

/**
 * Waits until this process holds the Lease, or resolves with `undefined` on shutdown. Another holder's Lease
 * expires when we have seen it unchanged for its whole duration. The holder's clock is never trusted.
 */
async function acquire(
  { client, log, signal }: Environment,
  election: ElectionOptions,
): Promise<Acquired | undefined> {
  const identity = `${hostname()}_${randomBytes(4).toString("hex")}`;
  let observed: { version?: string; heldUntil: number } | undefined;
  const tryAcquire = async (): Promise<Lease | undefined> => {
    const lease = await client.get(leases, election.lease);
    const holder = lease?.spec?.holderIdentity;
    const version = lease?.metadata.resourceVersion;
    if (!observed && holder) log.info({ holder }, "waiting for the lease");
    // A deleted Lease is waited out too, because its holder does not yet know that it is gone.
    if (lease && observed?.version !== version)
      observed = {
        version,
        heldUntil: holder && holder !== identity ? performance.now() + leaseDurationMs(lease) : 0,
      };
    if (observed && performance.now() < observed.heldUntil) return undefined;
    const wanted = withHolder(lease ?? { metadata: election.lease }, election, identity);
    return lease ? client.replace(leases, wanted) : client.create(leases, wanted);
  };
  while (!signal.aborted) {
    const [sentAt, sinceSent] = [performance.now(), startStopwatch()];
    try {
      const lease = await tryAcquire().catch(ignoring(409));
      if (lease) {
        // Every process writes its own Lease before it lists the others. So of any two processes, at least
        // one sees the other.
        const listLeases = (): ReturnType<typeof listOperatorLeases> =>
          listOperatorLeases(client, election.scope.namespace);
        const { found, isClusterWide } = await listLeases().catch(listLeases);
        const otherLeases = new OtherLeases(lease);
        otherLeases.update(found, sentAt);

        return { lease, sinceSent, otherLeases, mustWait: otherLeases.mustWaitForHandover || !isClusterWide };
      }
    } catch (error) {
      // Once it has read the Lease, a standby retries after any error. A refusal before that means that the
      // setup is wrong.
      if (!observed && !isTransient(error)) throw error;
      log.warn({ error: messageOf(error) }, "lease not read");
    }
    await pause(Math.min(election.leaseSeconds * 125, 1_000), signal);
  }
  return undefined;
}

/**
 * Runs `lead` while this process holds the Lease, and releases the Lease at once on shutdown. `lead` gets a
 * client that refuses to write when the Lease may be lost, and an `isTaken` that says which objects another
 * operator handles.
 */
export async function whileLeading(
  environment: Environment,
  election: ElectionOptions,
  lead: (environment: Environment) => Promise<void>,
): Promise<void> {
  const acquired = await acquire(environment, election);
  if (!acquired) return;
  const { client, log } = environment;
  const { lease, sinceSent, otherLeases, mustWait } = acquired;
  log.info({ identity: lease.spec?.holderIdentity }, "lease acquired");
  for (const key of otherLeases.tiedKeys)
    log.warn({ rival: key }, "another operator serves every namespace, with another --lease-namespace");
  const renewal = new LeaseRenewal(environment, lease, otherLeases, sinceSent);
  const signal = AbortSignal.any([environment.signal, renewal.lost]);
  try {
    if (mustWait) {
      log.info(
        { seconds: handoverMs / 1000 },
        "waiting in case an operator for more namespaces has to hand this one over",
      );
      await pause(handoverMs, signal);
    }
    const isTaken = (controller: string, key: string): boolean =>
      otherLeases.isHandledElsewhere(controller, key);
    if (!signal.aborted)
      await lead({
        ...environment,
        signal,
        isTaken,
        client: client.with({ beforeWrite: renewal.assertLeading }),
      });
  } finally {
    await renewal.release();
    if (election.scope.names) await client.delete(leases, lease).catch(() => undefined);
  }
  if (renewal.lost.aborted) throw new LeaseLostError();
}
