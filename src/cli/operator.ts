import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { pino } from "pino";
import type { ControllerName } from "../api/controllers.ts";
import { parts } from "../install/parts.ts";
import { whileLeading } from "../runtime/election.ts";
import { together } from "../runtime/together.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { type ControllerFlags, controllers, settingsFrom } from "./controllers.ts";
import { InputError } from "./failure.ts";
import { interruption } from "./terminal.ts";

interface Flags extends ConnectionFlags, ControllerFlags {
  controllers: ControllerName[];
  leaseNamespace?: string;
  leaseSeconds: number;
  logLevel: string;
}

export async function operator(flags: Flags): Promise<void> {
  const { namespace, controllers: chosen, leaseSeconds, leaseNamespace = namespace ?? "kube-system" } = flags;
  if (namespace === "") throw new InputError("--namespace is empty; leave it out to serve every namespace");
  const { client } = connect(flags);
  // A standby would otherwise learn of a missing CRD or right only when it came to lead.
  for (const { resource } of chosen.flatMap((name) => parts[name].kinds))
    await client.pages(resource, { namespace, metadataOnly: true }).next();
  const log = pino(
    {
      level: flags.logLevel,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    process.stderr,
  );
  const environment = { client, log, signal: interruption(), now: Date.now };
  const identity = `${hostname()}_${randomBytes(4).toString("hex")}`;
  const options = { ...settingsFrom(flags), namespace, actsForOthers: true };
  const candidacy = { identity, namespace, leaseNamespace, leaseSeconds, controllers: chosen };
  await whileLeading(environment, candidacy, async (leading) => {
    // When one controller cannot start, the others end in good order.
    const failed = new AbortController();
    const signal = AbortSignal.any([leading, failed.signal]);
    await together(
      chosen.map((name) =>
        controllers[name]({ ...environment, signal }, options).finally(() => failed.abort()),
      ),
    );
  });
}
