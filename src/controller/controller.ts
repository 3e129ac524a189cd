import { setMaxListeners } from "node:events";
import type { Client } from "../kube/client.ts";
import { hasStatus, messageOf } from "../kube/errors.ts";
import { parseKey } from "../kube/objects.ts";
import type { Logger } from "./log.ts";
import type { Metrics, Subjects } from "./metrics.ts";
import { type Handler, Queue } from "./queue.ts";

/** What a controller is given. Everything that it does stops when the signal aborts. */
export interface Environment {
  client: Client;
  log: Logger;
  signal: AbortSignal;
  now: () => number;
  /** Whether another process has the better claim on an object just now. */
  isTaken?: (controller: string, key: string) => boolean;
  metrics?: Metrics;
}

/** What a controller acts on. */
export interface Scope {
  /** All namespaces if unset. */
  namespace?: string;
  /** The only objects to act on, by name. All if unset. */
  names?: string[];
}

export function isInScope({ names }: Scope, key: string): boolean {
  return !names || names.includes(parseKey(key).name);
}

interface Source {
  start(client: Client, log: Logger, signal: AbortSignal): Promise<void>;
}

export interface Controller {
  /** The caches to fill before the first pass. */
  sources: Source[];
  /** The objects that it controls. */
  subjects: Subjects & { get(key: string): unknown };
  /** The object whose claim covers this one, if that is another. */
  claimKey?: (key: string) => string;
  /** Ends what passes left running for an object that another process has claimed. */
  release?: (key: string) => void;
  reconcile: Handler;
  /** Ends what passes left running, after the last of them. */
  close?: () => void | Promise<void>;
}

const workers = 16;
const takenPollMs = 2_000;

/**
 * Runs a controller until the signal aborts, then lets the passes under way finish. It rejects if a cache
 * cannot be filled, as when a right or a CRD is missing.
 */
export async function runController(
  name: string,
  { client, log, signal, isTaken, metrics }: Environment,
  build: (enqueue: (key: string) => void, isBusy: () => boolean) => Controller,
): Promise<void> {
  const queue: Queue = new Queue({
    workers,
    handle: async (key) => {
      if (!isTaken?.(name, controller.claimKey?.(key) ?? key)) return reconcile(key);
      controller.release?.(key);
      return controller.subjects.get(key) ? takenPollMs : undefined;
    },
    onError: (key, error, retryInMs) => {
      // A conflict only means that the cache was a moment behind.
      const level = hasStatus(error, 409) ? "debug" : "error";
      const fields = { controller: name, key, error: messageOf(error), retryInMs: Math.round(retryInMs) };
      log[level](fields, "reconcile failed");
    },
  });
  const controller = build(
    (key) => queue.add(key),
    () => queue.depth > workers,
  );
  const reconcile = metrics?.timed(name, controller.reconcile) ?? controller.reconcile;
  const watches = new AbortController();
  setMaxListeners(0, watches.signal);
  const aborted = new Promise<void>((resolve) => {
    if (signal.aborted) resolve();
    signal.addEventListener("abort", () => resolve(), { once: true });
  });
  try {
    const filled = Promise.all(controller.sources.map((source) => source.start(client, log, watches.signal)));
    await Promise.race([filled, aborted]);
    if (signal.aborted) return;
    log.info({ controller: name }, "controller started");
    metrics?.follow(name, queue, controller.subjects);
    queue.start();
    await aborted;
  } finally {
    watches.abort();
    await queue.stop();
    await controller.close?.();
  }
}
