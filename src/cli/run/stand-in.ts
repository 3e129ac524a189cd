import { randomBytes } from "node:crypto";
import type { ControllerName } from "../../api/controllers.ts";
import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { isPassing } from "../../kube/errors.ts";
import type { Metadata } from "../../kube/objects.ts";
import { whileLeading } from "../../runtime/election.ts";
import type { Logger } from "../../runtime/log.ts";
import { isOperatorActive } from "../../runtime/rivals.ts";
import { LeaseLostError } from "../../runtime/tenure.ts";
import { type ControllerOptions, controllers } from "../controllers.ts";
import { quietLog, tell } from "../terminal.ts";

const pollMs = 3_000;

export interface StandIn extends ControllerOptions {
  controller: ControllerName;
  namespace: string;
  /** The objects. They own the Lease, so that one left by a crash goes with them. */
  owners: Metadata["ownerReferences"];
  signal: AbortSignal;
  /** Whether anyone has acted on the objects since they were applied, for when the operator's Lease cannot be seen. */
  isAttended: () => boolean;
  onStart: () => void;
}

const log: Logger = {
  ...quietLog,
  info: ({ seconds }, message) =>
    void (typeof seconds === "number" && tell(`muster: ${message}, for ${seconds} s`)),
};

async function untilNoOperator(
  client: Client,
  { namespace, controller, signal, isAttended }: StandIn,
): Promise<void> {
  for (let polls = 0; !signal.aborted; polls++) {
    const active = await isOperatorActive(client, namespace, controller).catch((error: unknown) => {
      if (isPassing(error)) return true;
      throw error;
    });
    if (active === false || (active === undefined && polls > 0 && !isAttended())) return;
    await pause(pollMs, signal);
  }
}

/** Once no operator is active, runs the controller for the named objects until the signal aborts. */
export async function standIn(client: Client, options: StandIn): Promise<void> {
  const { controller, namespace, names, owners, signal } = options;
  for (await untilNoOperator(client, options); !signal.aborted; await untilNoOperator(client, options)) {
    options.onStart();
    const lease = {
      name: `muster-run-${randomBytes(4).toString("hex")}`,
      namespace,
      ownerReferences: owners,
    };
    const candidacy = { lease, leaseSeconds: 15, claim: { controllers: [controller], namespace, names } };
    await whileLeading({ client, log, signal, now: Date.now }, candidacy, (leading) =>
      controllers[controller](leading, options),
    ).catch((error: unknown) => {
      if (!(error instanceof LeaseLostError)) throw error;
    });
  }
}
