import { setFlagsFromString } from "node:v8";
import { pino } from "pino";
import { type ControllerName, leaseNameOf } from "../api/controllers.ts";
import { checkCrds } from "../install/ownership.ts";
import { whileLeading } from "../runtime/election.ts";
import { type ListenAddress, serveEndpoints } from "../runtime/endpoints.ts";
import type { Logger } from "../runtime/log.ts";
import { Meter } from "../runtime/metrics.ts";
import { together } from "../runtime/together.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { type ControllerFlags, controllers, settingsFrom } from "./controllers.ts";
import { InputError } from "./failure.ts";
import { interruption } from "./terminal.ts";

interface Flags extends ConnectionFlags, ControllerFlags {
  controllers: ControllerName[];
  leaseNamespace: string;
  leaseSeconds: number;
  logLevel: string;
  listen?: ListenAddress;
}

function jsonLog(level: string): Logger {
  const formatters = { level: (level: string) => ({ level }) };
  return pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters }, process.stderr);
}

export async function operator(flags: Flags): Promise<void> {
  const { namespace, controllers: chosen, leaseSeconds } = flags;
  if (namespace === "") throw new InputError("--namespace is empty; leave it out to serve every namespace");
  const lease = { name: leaseNameOf(chosen, !!namespace), namespace: namespace ?? flags.leaseNamespace };
  // On a large machine V8 lets garbage reach three times the live heap, and a burst leaves the process that size.
  setFlagsFromString("--heap-growing-percent=30");
  const meter = new Meter();
  const log = jsonLog(flags.logLevel);
  let heardAt = -Infinity;
  let isLeader = false;
  const client = connect(flags).client.with({
    onAnswer: (method, status) => {
      meter.request(method, status);
      if (status && status < 300) heardAt = performance.now();
    },
  });
  // A standby would otherwise learn of a missing CRD or right only when it came to lead.
  await checkCrds(client, chosen, namespace);
  meter.leading(lease.name, false);
  if (flags.listen) {
    const server = await serveEndpoints(flags.listen, meter, () => {
      if (performance.now() - heardAt > leaseSeconds * 1000) return "the API server does not answer";
      return isLeader && meter.started < chosen.length ? "the caches are not filled yet" : undefined;
    });
    log.info({ address: server.address() }, "listening");
  }
  const options = { ...settingsFrom(flags), namespace, actsForOthers: true };
  const candidacy = { lease, leaseSeconds, claim: { namespace, controllers: chosen } };
  await whileLeading(
    { client, log, meter, signal: interruption(), now: Date.now },
    candidacy,
    async (leading) => {
      isLeader = true;
      meter.leading(lease.name, true);
      // When one controller cannot start, the others end in good order.
      const failed = new AbortController();
      const signal = AbortSignal.any([leading.signal, failed.signal]);
      await together(
        chosen.map((name) =>
          controllers[name]({ ...leading, signal }, options).finally(() => failed.abort()),
        ),
      );
    },
  );
}
