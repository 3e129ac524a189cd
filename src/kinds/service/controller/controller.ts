import { Cache } from "../../../controller/cache.ts";
import {
  type Controller,
  type Environment,
  isInScope,
  runController,
  type Scope,
} from "../../../controller/controller.ts";
import { labels } from "../../../frisbee/names.ts";
import { keyOf, type Pod } from "../../../kube/objects.ts";
import { pods, services } from "../../../kube/resources.ts";
import { frisbeeServices } from "../api/service.ts";
import { type Context, reconcile } from "./reconciler.ts";

function trimPod({ metadata, spec, status }: Pod): Pod {
  return {
    metadata: { ...metadata, annotations: undefined },
    spec: { nodeName: spec?.nodeName, containers: [] },
    status,
  };
}

function build(environment: Environment, scope: Scope, enqueue: (key: string) => void): Controller {
  const memos = new Map<string, Context["state"]>();
  // Both children have their Service's name.
  const own = {
    namespace: scope.namespace,
    ownerKey: keyOf,
    onChange: (key: string): void => void (isInScope(scope, key) && enqueue(key)),
  };
  const children = { ...own, labelSelector: labels.createdBy };
  const caches = {
    services: new Cache(frisbeeServices, own),
    pods: new Cache(pods, { ...children, trim: trimPod }),
    addresses: new Cache(services, { ...children, metadataOnly: true }),
  };
  return {
    sources: Object.values(caches),
    subjects: caches.services,
    reconcile: async (key) => {
      const state = memos.get(key) ?? {};
      const delayMs = await reconcile({ ...environment, caches, state }, key);
      if (delayMs === undefined) memos.delete(key);
      else memos.set(key, state);
      return delayMs;
    },
  };
}

/** Runs the controller of Frisbee's Services until the environment's signal aborts. */
export function runServices(environment: Environment, scope: Scope): Promise<void> {
  return runController("service", environment, (enqueue) => build(environment, scope, enqueue));
}
