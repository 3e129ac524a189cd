import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { whileLeading } from "../../controller/election/election.ts";
import { isOperatorActive } from "../../controller/election/other-leases.ts";
import { LeaseLostError } from "../../controller/election/renewal.ts";
import type { ControllerOptions, Logger } from "../../controller/environment.ts";
import type { Kind } from "../../kind.ts";
import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { isTransient } from "../../kube/errors.ts";
import type { Metadata } from "../../kube/objects.ts";
import { groupOf, isAllowed } from "../../kube/rbac.ts";
import { printStderr, quietLog } from "../../terminal/terminal.ts";
import { runKind } from "../controllers.ts";

const pollMs = 3_000;

export interface LocalControllerOptions extends ControllerOptions {
  kind: Kind;
  namespace: string;
  /**
   * References to the workloads. They own the Lease, so that a Lease left by a crash is deleted with them.
   */
  owners: Metadata["ownerReferences"];
  signal: AbortSignal;
  /**
   * Whether some controller has acted on the workloads since they were applied. This is the only sign of an
   * operator when the user may not read its Lease.
   */
  isBeingReconciled: () => boolean;
  onStart: () => void;
  /** Is called if no operator is active, and the user lacks the rights to run the controller. */
  onUnserved: () => void;
}

const log: Logger = {
  ...quietLog,
  info: ({ seconds }, message) =>
    void (typeof seconds === "number" && printStderr(`muster: ${message}, for ${seconds} s`)),
};

/**
 * Whether the user may write the kind's status, which the ordinary user roles do not allow. A local
 * controller without that permission could do nothing, and its Lease would keep the operator away.
 */
function canPatchStatus(client: Client, { kind, namespace }: LocalControllerOptions): Promise<boolean> {
  const { resource } = kind.api;
  return isAllowed(client, {
    namespace,
    group: groupOf(resource),
    resource: resource.plural,
    subresource: "status",
    verb: "patch",
  });
}

/**
 * Waits until no operator is active, and resolves with whether this process may run the controller itself. It
 * resolves with false if the signal aborts.
 */
async function waitUntilNoOperator(client: Client, options: LocalControllerOptions): Promise<boolean> {
  const { namespace, kind, signal, isBeingReconciled } = options;
  for (let polls = 0; !signal.aborted; polls++) {
    try {
      const active = await isOperatorActive(client, namespace, kind.name);
      if (active === false || (active === undefined && polls > 0 && !isBeingReconciled()))
        return await canPatchStatus(client, options);
    } catch (error) {
      if (!isTransient(error)) throw error;
    }
    await pause(pollMs, signal);
  }
  return false;
}

/** Once no operator is active, runs the controller for the named objects until the signal aborts. */
export async function runLocalController(client: Client, options: LocalControllerOptions): Promise<void> {
  const { kind, namespace, names, owners, signal } = options;
  while (await waitUntilNoOperator(client, options)) {
    options.onStart();
    const lease = {
      name: `muster-run-${randomBytes(4).toString("hex")}`,
      namespace,
      ownerReferences: owners,
    };
    const election = { lease, leaseSeconds: 15, scope: { controllers: [kind.name], namespace, names } };
    await whileLeading({ client, log, signal, now: Date.now }, election, (leading) =>
      runKind(kind, leading, options),
    ).catch((error: unknown) => {
      if (!(error instanceof LeaseLostError)) throw error;
    });
  }
  if (signal.aborted) return;
  printStderr(`muster: waiting for an operator, since you lack its rights in ${namespace}`);
  options.onUnserved();
  if (!signal.aborted) await once(signal, "abort");
}
