import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { pino } from "pino";
import { miniClusters } from "../api/minicluster/kind.ts";
import { runMiniClusters } from "../minicluster/controller.ts";
import { whileLeading } from "../runtime/election.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { InputError } from "./failure.ts";
import { interruption } from "./terminal.ts";

interface Flags extends ConnectionFlags {
  controllers: string;
  clusterDomain?: string;
  leaseNamespace?: string;
  leaseSeconds: number;
  logLevel: string;
}

const controllers = new Map([["minicluster", runMiniClusters]]);

export async function operator(flags: Flags): Promise<void> {
  const { namespace, clusterDomain, leaseSeconds, leaseNamespace = namespace ?? "kube-system" } = flags;
  const chosen = [...new Set(flags.controllers.split(","))].map((name) => {
    const run = controllers.get(name);
    if (!run)
      throw new InputError(`unknown controller "${name}"; there is ${[...controllers.keys()].join(", ")}`);
    return run;
  });
  if (namespace === "") throw new InputError("--namespace is empty; leave it out to serve every namespace");
  const { client } = connect(flags);
  // A standby would otherwise learn of a missing CRD or right only when it came to lead.
  await client.pages(miniClusters, { namespace, metadataOnly: true }).next();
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
  await whileLeading(environment, { identity, namespace, leaseNamespace, leaseSeconds }, async (signal) => {
    await Promise.all(chosen.map((run) => run({ ...environment, signal }, { namespace, clusterDomain })));
  });
}
