import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { pause } from "../../kube/backoff.ts";
import { ignoring, isTransient, messageOf } from "../../kube/errors.ts";
import type { Lease, Metadata } from "../../kube/objects.ts";
import { leases } from "../../kube/resources.ts";
import type { Environment } from "../controller.ts";
import { OtherLeases, termMs, visibleLeases } from "./other-leases.ts";
import { freshMs, LeaseLostError, LeaseRenewal, microTime } from "./renewal.ts";
import { type LeaseScope, marksOf } from "./scope.ts";
import { type Stopwatch, startStopwatch } from "./stopwatch.ts";

export interface Candidacy {
  /** Those who share a Lease take turns. */
  lease: Metadata;
  leaseSeconds: number;
  claim: LeaseScope;
}

/** By then, a rival that must give way has either seen our Lease or stopped writing. */
const handoverMs = freshMs + 5_000;

function held(lease: Lease, { claim, leaseSeconds }: Candidacy, identity: string): Lease {
  const spec = {
    holderIdentity: identity,
    leaseDurationSeconds: leaseSeconds,
    renewTime: microTime(Date.now()),
  };
  return { metadata: { ...lease.metadata, ...marksOf(claim) }, spec };
}

interface Victory {
  lease: Lease;
  sinceSent: Stopwatch;
  otherLeases: OtherLeases;
  mustWait: boolean;
}

/** Expiry is judged by how long we have seen the Lease unchanged, never by the holder's clock. */
async function acquire(
  { client, log, signal }: Environment,
  candidacy: Candidacy,
): Promise<Victory | undefined> {
  const identity = `${hostname()}_${randomBytes(4).toString("hex")}`;
  let seen: { version?: string; heldUntil: number } | undefined;
  const take = async (): Promise<Lease | undefined> => {
    const lease = await client.get(leases, candidacy.lease);
    const holder = lease?.spec?.holderIdentity;
    const version = lease?.metadata.resourceVersion;
    if (!seen && holder) log.info({ holder }, "waiting for the lease");
    // The holder of a Lease that was deleted does not know that yet.
    if (lease && seen?.version !== version)
      seen = { version, heldUntil: holder && holder !== identity ? performance.now() + termMs(lease) : 0 };
    if (seen && performance.now() < seen.heldUntil) return undefined;
    const wanted = held(lease ?? { metadata: candidacy.lease }, candidacy, identity);
    return lease ? client.replace(leases, wanted) : client.create(leases, wanted);
  };
  while (!signal.aborted) {
    const [sentAt, sinceSent] = [performance.now(), startStopwatch()];
    try {
      const lease = await take().catch(ignoring(409));
      if (lease) {
        // Each writes its own Lease before it looks at the others, so of any two, one sees the other.
        const look = (): ReturnType<typeof visibleLeases> => visibleLeases(client, candidacy.claim.namespace);
        const { found, isAll } = await look().catch(look);
        const otherLeases = new OtherLeases(lease);
        otherLeases.see(found, sentAt);

        return { lease, sinceSent, otherLeases, mustWait: otherLeases.mayAnyAct || !isAll };
      }
    } catch (error) {
      // A standby rides out anything. A first attempt that is refused is a mistake in the setup.
      if (!seen && !isTransient(error)) throw error;
      log.warn({ error: messageOf(error) }, "lease not read");
    }
    await pause(Math.min(candidacy.leaseSeconds * 125, 1_000), signal);
  }
  return undefined;
}

/**
 * Runs `lead` while this process holds the Lease, and frees it at once on shutdown. The environment that `lead`
 * gets has a client that cannot write once the Lease is in doubt, and knows which objects are another's.
 */
export async function whileLeading(
  environment: Environment,
  candidacy: Candidacy,
  lead: (environment: Environment) => Promise<void>,
): Promise<void> {
  const victory = await acquire(environment, candidacy);
  if (!victory) return;
  const { client, log } = environment;
  const { lease, sinceSent, otherLeases, mustWait } = victory;
  log.info({ identity: lease.spec?.holderIdentity }, "lease acquired");
  for (const rival of otherLeases.equals)
    log.warn({ rival }, "another operator serves every namespace, with another --lease-namespace");
  const renewal = new LeaseRenewal(environment, lease, otherLeases, sinceSent);
  const signal = AbortSignal.any([environment.signal, renewal.lost]);
  try {
    if (mustWait) {
      log.info({ seconds: handoverMs / 1000 }, "waiting for wider operators to give way");
      await pause(handoverMs, signal);
    }
    const isTaken = (controller: string, key: string): boolean => otherLeases.hold(controller, key);
    if (!signal.aborted)
      await lead({ ...environment, signal, isTaken, client: client.with({ beforeWrite: renewal.check }) });
  } finally {
    await renewal.release();
    if (candidacy.claim.names) await client.delete(leases, lease).catch(() => undefined);
  }
  if (renewal.lost.aborted) throw new LeaseLostError();
}
