import { once, setMaxListeners } from "node:events";
import { hasStatus, messageOf } from "../kube/errors.ts";
import { type KubeObject, parseKey } from "../kube/objects.ts";
import { Cache } from "./cache.ts";
import type { ControllerOptions, Environment } from "./environment.ts";
import { Loop } from "./loop.ts";
import { rootName } from "./ownership.ts";
import { Queue } from "./queue.ts";
import type { CreateReconciler, Setup } from "./reconciler.ts";

const workers = 16;
/** How often to check whether another process still handles an object. */
const takenPollMs = 2_000;

/**
 * Connects a kind's reconciler to its caches, a queue and the shared loop, and runs them until the signal aborts.
 * It then lets the passes under way finish. It rejects if a cache cannot be filled, as when a right or a CRD is missing.
 */
export async function runController(
  name: string,
  createReconciler: CreateReconciler,
  environment: Environment,
  options: ControllerOptions,
): Promise<void> {
  const { client, log, signal, isTaken, metrics } = environment;
  const { namespace, names } = options;
  const queue: Queue = new Queue({
    workers,
    isUrgent: (key) => loop.isNewOrEdited(key),
    handle: async (key) => {
      if (!isTaken?.(name, leaseKeyOf(key))) return pass(key);
      loop.release(key);
      return reconciler.objects.get(key) ? takenPollMs : undefined;
    },
    onError: (key, error, retryInMs) => {
      // A conflict only means that the cache was a moment behind.
      const level = hasStatus(error, 409) ? "debug" : "error";
      const fields = { controller: name, key, error: messageOf(error), retryInMs: Math.round(retryInMs) };
      log[level](fields, "reconcile failed");
    },
  });
  const leaseKeyOf = (key: string): string => {
    const parentKey = reconciler.leaseKey?.(key) ?? key;
    const parent = reconciler.objects.get(parentKey);
    return parent ? `${parent.metadata.namespace}/${rootName(parent)}` : parentKey;
  };
  // An object is in scope if it shares the Lease of one that is named. The object stays in scope after it is deleted,
  // so that the pass for its deletion runs.
  const inScope = names && new Set(names);
  const enqueue = (key: string): void => {
    const own = parseKey(key).name;
    if (names?.includes(parseKey(leaseKeyOf(key)).name)) inScope?.add(own);
    if (!inScope || inScope.has(own)) queue.add(key);
  };
  const caches: Cache<KubeObject>[] = [];
  const watch: Setup["watch"] = (resource, cacheOptions) => {
    const cache = new Cache(resource, { ...cacheOptions, namespace, onChange: enqueue });
    caches.push(cache);
    return cache;
  };
  const isBusy = (): boolean => queue.depth > workers;
  const reconciler = createReconciler({ ...environment, options, enqueue, isBusy, watch });
  const loop = new Loop(environment, reconciler, enqueue);
  const pass = metrics?.timed(name, loop.pass) ?? loop.pass;

  const watches = new AbortController();
  setMaxListeners(0, watches.signal);
  const aborted = signal.aborted ? Promise.resolve() : once(signal, "abort");
  try {
    await Promise.race([
      Promise.all(caches.map((cache) => cache.start(client, log, watches.signal))),
      aborted,
    ]);
    if (signal.aborted) return;
    log.info({ controller: name }, "controller started");
    metrics?.follow(name, { queue, objects: reconciler.objects, caches });
    queue.start();
    await aborted;
  } finally {
    watches.abort();
    await queue.stop();
    await loop.close();
  }
}
