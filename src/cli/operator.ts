import { pino } from "pino";
import { awaitAll } from "../controller/await-all.ts";
import { whileLeading } from "../controller/election/election.ts";
import { leaseNameOf } from "../controller/election/scope.ts";
import { type ListenAddress, serveEndpoints } from "../controller/endpoints.ts";
import type { Logger } from "../controller/environment.ts";
import { Metrics } from "../controller/metrics.ts";
import { servableKinds } from "../install/check-crds.ts";
import { prepareLeaseNamespace } from "../install/lease-namespace.ts";
import { defaults } from "../install/settings.ts";
import type { Kind } from "../kind.ts";
import { InputError } from "../terminal/errors.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { connect } from "./connection.ts";
import { type ControllerFlags, runKind, settingsFrom } from "./controllers.ts";

interface Flags extends ConnectionFlags, ControllerFlags {
  controllers: Kind[];
  leaseNamespace?: string;
  leaseSeconds: number;
  logLevel: string;
  runMetrics?: number;
  listen?: ListenAddress;
}

function jsonLog(level: string): Logger {
  const formatters = { level: (level: string) => ({ level }) };
  return pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters }, process.stderr);
}

export async function operator(flags: Flags): Promise<void> {
  const { namespace, controllers, leaseSeconds } = flags;
  if (namespace === "") throw new InputError("--namespace is empty; leave it out to serve every namespace");
  const names = controllers.map(({ name }) => name);
  const chosenNamespace = namespace ?? flags.leaseNamespace;
  const lease = { name: leaseNameOf(names, !!namespace), namespace: chosenNamespace ?? defaults.namespace };
  const metrics = new Metrics(flags.runMetrics);
  const log = jsonLog(flags.logLevel);
  let lastSuccessAt = -Infinity;
  let isLeader = false;
  const client = connect(flags).client.with({
    onResponse: (method, status) => {
      metrics.request(method, status);
      if (status && status < 300) lastSuccessAt = performance.now();
    },
  });
  // The CRDs are checked before the election. Otherwise a standby would learn of a missing CRD or permission
  // only when it became the leader.
  const chosen = await servableKinds(client, controllers, namespace, log);
  if (!chosenNamespace) await prepareLeaseNamespace(client, lease.namespace, chosen);
  metrics.leading(lease.name, false);
  if (flags.listen) {
    const server = await serveEndpoints(flags.listen, metrics, () => {
      if (performance.now() - lastSuccessAt > leaseSeconds * 1000) return "the API server does not answer";
      if (isLeader && metrics.started.length < chosen.length) return "the caches are not filled yet";
      const stale = metrics.started
        .flatMap(({ caches }) => caches)
        .find(({ staleMs }) => staleMs > leaseSeconds * 1000);
      return stale && `the watch of ${stale.kind.kind} objects keeps failing`;
    });
    log.info({ address: server.address() }, "listening");
  }
  const options = { ...settingsFrom(flags), namespace, actsForOthers: true };
  const election = { lease, leaseSeconds, scope: { namespace, controllers: chosen.map(({ name }) => name) } };
  await whileLeading(
    { client, log, metrics, signal: interruptSignal(), now: Date.now },
    election,
    async (leading) => {
      isLeader = true;
      metrics.leading(lease.name, true);
      // If one controller cannot start, the others are shut down cleanly.
      const failed = new AbortController();
      const signal = AbortSignal.any([leading.signal, failed.signal]);
      await awaitAll(
        chosen.map((kind) => runKind(kind, { ...leading, signal }, options).finally(() => failed.abort())),
      );
    },
  );
}
