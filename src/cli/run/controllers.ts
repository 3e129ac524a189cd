import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { ConnectionError, hasStatus } from "../../kube/errors.ts";
import { type MiniClusterOptions, runMiniClusters } from "../../minicluster/controller.ts";
import { isOperatorActive } from "../../runtime/election.ts";
import type { Logger } from "../../runtime/log.ts";
import { tell } from "../terminal.ts";

const ignore = (): void => undefined;
const complain: Logger["warn"] = ({ error }, message) => tell(`muster: ${message}: ${String(error)}`);

/** For a command whose own output says all but what goes wrong. */
export const quietLog: Logger = { debug: ignore, info: ignore, warn: complain, error: complain };

const pollMs = 3_000;

export interface StandIn extends MiniClusterOptions {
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
      const active = await isOperatorActive(client, namespace).catch((error: unknown) => {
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
    const controller = runMiniClusters({ client, log: quietLog, signal: turn, now: Date.now }, options);
    await Promise.race([controller, until(true, turn)]).finally(() => relieved.abort());
    await controller;
  }
}
