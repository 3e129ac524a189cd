import { randomUUID } from "node:crypto";
import { Cache } from "../../../controller/cache.ts";
import {
  type Controller,
  type Environment,
  isInScope,
  runController,
  type Scope,
} from "../../../controller/controller.ts";
import { DependencyWatch } from "../../../controller/dependency-watch.ts";
import { controllerKey, controllerOf } from "../../../controller/ownership.ts";
import { labels } from "../../../frisbee/names.ts";
import { type KubeObject, keyOf } from "../../../kube/objects.ts";
import { calls } from "../api/call.ts";
import { virtualObjects } from "../api/virtual-object.ts";
import type { Caches, CallSettings, State } from "./context.ts";
import { Executions } from "./execution/executions.ts";
import { isSettled, reconcile } from "./reconciler.ts";

export type CallOptions = Scope & CallSettings;

function familyKey(call: KubeObject): string {
  return controllerOf(call)?.kind === calls.kind ? controllerKey(call) : keyOf(call);
}

function build(environment: Environment, options: CallOptions, enqueue: (key: string) => void): Controller {
  const { namespace, actsForOthers, prometheus } = options;
  const memos = new Map<string, State>();
  const executions = new Executions(environment.log);
  const lookout = new DependencyWatch(environment.client, enqueue);
  const onChange = (key: string): void => void (isInScope(options, key) && enqueue(key));
  const caches: Caches = {
    // A run is indexed under the Call that it is a run of, and its changes concern both.
    calls: new Cache(calls, {
      namespace,
      ownerKey: familyKey,
      onChange,
      onSeen: (call) => onChange(keyOf(call)),
    }),
    jobs: new Cache(virtualObjects, {
      namespace,
      labelSelector: labels.call,
      ownerKey: controllerKey,
      onChange,
    }),
  };
  /** The commands of a Call that has gone or ended are stopped. */
  const memoFor = (key: string): State => {
    const call = caches.calls.get(key);
    const isLive = call && !call.metadata.deletionTimestamp && !isSettled(call);
    const known = memos.get(key);
    if (isLive && known && known.uid === call.metadata.uid) return known;
    if (known) executions.stop(known.uid, { reason: "Cancelled", message: "cancelled" });
    const state: State = {
      uid: call?.metadata.uid,
      claim: randomUUID(),
      launched: new Set(),
      gauges: new Map(),
    };
    if (isLive) memos.set(key, state);
    else memos.delete(key);
    return state;
  };
  return {
    sources: [caches.calls, caches.jobs],
    subjects: caches.calls,
    reconcile: async (key) => {
      const call = caches.calls.get(key);
      const context = {
        ...environment,
        actsForOthers,
        prometheus,
        caches,
        executions,
        enqueue,
        state: memoFor(key),
      };
      const { dependencies = [], delayMs } = call ? await reconcile(context, call) : {};
      lookout.set(key, dependencies);
      return delayMs;
    },
    claimKey: (key) => {
      const call = caches.calls.get(key);
      return call ? familyKey(call) : key;
    },
    release: (key) => {
      executions.stop(memos.get(key)?.uid, {
        reason: "OutcomeUnknown",
        message: "outcome unknown: another controller took the Call over",
      });
      memos.delete(key);
      lookout.set(key, []);
    },
    close: () => {
      lookout.close();
      return executions.close();
    },
  };
}

/** Runs the Call controller until the environment's signal aborts. */
export function runCalls(environment: Environment, options: CallOptions): Promise<void> {
  return runController("call", environment, (enqueue) => build(environment, options, enqueue));
}
