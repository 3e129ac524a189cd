import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { hasStatus, ignoring, messageOf } from "../kube/errors.ts";
import type { Lease } from "../kube/objects.ts";
import { leases } from "../kube/resources.ts";
import type { Environment } from "./controller.ts";

export interface Candidacy {
  identity: string;
  leaseNamespace: string;
  leaseSeconds: number;
  /** The one namespace that this operator serves, if it does not serve them all. */
  namespace?: string;
  controllers: string[];
}

/** Marks an operator's Lease. The value is the namespace that it serves, or empty for all. */
const scopeLabel = "muster/operator-scope";

/** The controllers that the holder runs, with commas between. */
const controllersAnnotation = "muster/controllers";

/** The leader could not renew in time, and has stopped acting. */
class LeaseLostError extends Error {}

function microTime(epochMs: number): string {
  return new Date(epochMs).toISOString().replace("Z", "000Z");
}

function claim(lease: Lease, { identity, leaseSeconds, controllers }: Candidacy, now: number): Lease {
  const spec = { holderIdentity: identity, leaseDurationSeconds: leaseSeconds, renewTime: microTime(now) };
  const annotations = { ...lease.metadata.annotations, [controllersAnnotation]: controllers.join() };
  return { ...lease, metadata: { ...lease.metadata, annotations }, spec };
}

/** Expiry is judged by how long we have seen the Lease unchanged, never by the holder's clock. */
async function acquire(
  { client, log, signal }: Environment,
  candidacy: Candidacy,
): Promise<Lease | undefined> {
  const scope = candidacy.namespace ?? "";
  const metadata = {
    name: scope ? `muster-operator-${scope}` : "muster-operator",
    namespace: candidacy.leaseNamespace,
    labels: { [scopeLabel]: scope },
  };
  let seen: { version?: string; at: number } | undefined;
  const attempt = async (): Promise<Lease | undefined> => {
    const lease = await client.get(leases, metadata);
    if (!lease) return client.create(leases, claim({ metadata }, candidacy, Date.now()));
    const { holderIdentity: holder, leaseDurationSeconds = 0 } = lease.spec ?? {};
    const version = lease.metadata.resourceVersion;
    if (!seen && holder) log.info({ holder }, "waiting for the lease");
    if (!seen || seen.version !== version) seen = { version, at: performance.now() };
    if (holder && performance.now() - seen.at < leaseDurationSeconds * 1000) return undefined;
    return client.replace(leases, claim(lease, candidacy, Date.now()));
  };
  while (!signal.aborted) {
    try {
      const lease = await attempt().catch(ignoring(409));
      if (lease) return lease;
    } catch (error) {
      // A standby rides out an outage. A first attempt that fails is a mistake in the setup.
      if (!seen) throw error;
      log.warn({ error: messageOf(error) }, "lease not read");
    }
    await pause((candidacy.leaseSeconds * 1000) / 8, signal);
  }
  return undefined;
}

/**
 * Runs `lead` while this process holds the Lease, and hands it over at once on shutdown. Its signal
 * aborts two thirds of the way through a term that could not be renewed, before a rival may start.
 */
export async function whileLeading(
  environment: Environment,
  candidacy: Candidacy,
  lead: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const { client, log, signal } = environment;
  const acquired = await acquire(environment, candidacy);
  if (!acquired) return;
  log.info({ identity: candidacy.identity }, "lease acquired");
  const termMs = candidacy.leaseSeconds * 1000;
  const lost = new AbortController();
  const done = new AbortController();
  let deadline = setTimeout(() => lost.abort(), (termMs * 2) / 3);

  // Conditional on the holder, not the version: a renewal whose answer was lost still changed that.
  const update = (path: string, value: string): Promise<Lease> =>
    client.patch(leases, acquired.metadata, [
      { op: "test", path: "/spec/holderIdentity", value: candidacy.identity },
      { op: "replace", path, value },
    ]);
  const renew = async (): Promise<void> => {
    const sentAt = performance.now();
    try {
      await update("/spec/renewTime", microTime(Date.now()));
      clearTimeout(deadline);
      if (done.signal.aborted) return;
      deadline = setTimeout(() => lost.abort(), (termMs * 2) / 3 - (performance.now() - sentAt));
    } catch (error) {
      log.warn({ error: messageOf(error) }, "lease not renewed");
      if (hasStatus(error, 404, 422)) lost.abort();
    }
  };
  const renewals = setInterval(() => void renew(), termMs / 5);
  try {
    await lead(AbortSignal.any([signal, lost.signal]));
  } finally {
    done.abort();
    clearInterval(renewals);
    clearTimeout(deadline);
    if (!lost.signal.aborted) await update("/spec/holderIdentity", "").catch(() => undefined);
  }
  if (lost.signal.aborted) throw new LeaseLostError("the lease could not be renewed in time");
}

/** Whether an operator runs a controller for a namespace now; `undefined` if we may not see enough Leases to tell. */
export async function isOperatorActive(
  client: Client,
  namespace: string,
  controller: string,
): Promise<boolean | undefined> {
  const list = (within?: string): Promise<Lease[] | undefined> =>
    client.list(leases, { namespace: within, labelSelector: scopeLabel }).catch(ignoring(403));
  const everywhere = await list();
  const active = (everywhere ?? (await list(namespace)) ?? []).some(({ metadata, spec }) => {
    const expiresAt = Date.parse(spec?.renewTime ?? "") + (spec?.leaseDurationSeconds ?? 0) * 1000;
    const serves = ["", namespace].includes(metadata.labels?.[scopeLabel] ?? "");
    const runs = (metadata.annotations?.[controllersAnnotation] ?? "minicluster")
      .split(",")
      .includes(controller);
    return serves && runs && !!spec?.holderIdentity && expiresAt > Date.now();
  });
  return active || (everywhere ? false : undefined);
}
