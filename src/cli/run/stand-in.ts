import type { ControllerName } from "../../api/controllers.ts";
import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { ConnectionError, hasStatus } from "../../kube/errors.ts";
import { isOperatorActive } from "../../runtime/election.ts";
import { type ControllerOptions, controllers } from "../controllers.ts";
import { quietLog } from "../terminal.ts";

const pollMs = 3_000;

export interface StandIn extends ControllerOptions {
  controller: ControllerName;
  namespace: string;
  signal: AbortSignal;
  /** Whether anyone has acted on the objects since they were applied, for when the operator's Lease cannot be seen. */
  isAttended: () => boolean;
  onStart: () => void;
}

/** Runs the controller for the named objects, for as long as no operator is active, until the signal aborts. */
export async function standIn(client: Client, options: StandIn): Promise<void> {
  const { namespace, signal } = options;
  const until = async (wanted: boolean, stop: AbortSignal): Promise<void> => {
    for (let polls = 0; !stop.aborted; polls++) {
      const active = await isOperatorActive(client, namespace, options.controller).catch((error: unknown) => {
        if (error instanceof ConnectionError || hasStatus(error, 429, 500, 502, 503, 504)) return !wanted;
        throw error;
      });
      if (active === wanted || (active === undefined && !wanted && polls > 0 && !options.isAttended()))
        return;
      await pause(pollMs, stop);
    }
  };
  for (await until(false, signal); !signal.aborted; await until(false, signal)) {
    options.onStart();
    const relieved = new AbortController();
    const turn = AbortSignal.any([signal, relieved.signal]);
    const controller = controllers[options.controller](
      { client, log: quietLog, signal: turn, now: Date.now },
      options,
    );
    await Promise.race([controller, until(true, turn)]).finally(() => relieved.abort());
    await controller;
  }
}
