import { Cache } from "../../../controller/cache.ts";
import {
  type Controller,
  type Environment,
  isInScope,
  runController,
  type Scope,
} from "../../../controller/controller.ts";
import { DependencyWatch } from "../../../controller/dependency-watch.ts";
import { type Job, type KubeObject, keyOf, type Pod } from "../../../kube/objects.ts";
import { jobs, pods } from "../../../kube/resources.ts";
import { batches } from "../api/batch.ts";
import { batchAnnotation, labels } from "../api/names.ts";
import type { Context } from "./context.ts";
import { reconcile } from "./reconciler.ts";

/** The Infinispan operator's children have only the label, which its Job takes from its pod template. */
function ownerKey({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.annotations?.[batchAnnotation] ?? metadata.labels?.[labels.batch]}`;
}

function trimJob({ metadata, spec, status }: Job): Job {
  return {
    metadata,
    spec: { suspend: spec?.suspend, activeDeadlineSeconds: spec?.activeDeadlineSeconds, template: {} },
    status,
  };
}

function trimPod({ metadata, spec, status }: Pod): Pod {
  return {
    metadata,
    spec: { nodeName: spec?.nodeName, activeDeadlineSeconds: spec?.activeDeadlineSeconds, containers: [] },
    status,
  };
}

function build(environment: Environment, scope: Scope, enqueue: (key: string) => void): Controller {
  const { namespace } = scope;
  const memos = new Map<string, Context["state"]>();
  const lookout = new DependencyWatch(environment.client, enqueue);
  const onChange = (key: string): void => void (isInScope(scope, key) && enqueue(key));
  const children = { namespace, labelSelector: labels.batch, ownerKey, onChange };
  const caches = {
    batches: new Cache(batches, { namespace, ownerKey: keyOf, onChange }),
    jobs: new Cache(jobs, { ...children, trim: trimJob }),
    pods: new Cache(pods, { ...children, trim: trimPod }),
  };
  return {
    sources: Object.values(caches),
    subjects: caches.batches,
    reconcile: async (key) => {
      const state = memos.get(key) ?? {};
      const { dependencies = [], againAt = Infinity } = await reconcile(
        { ...environment, caches, state },
        key,
      );
      lookout.set(key, dependencies);
      if (againAt === Infinity) return void memos.delete(key);
      memos.set(key, state);
      return againAt - environment.now();
    },
    release: (key) => lookout.set(key, []),
    close: () => lookout.close(),
  };
}

/** Runs the Batch controller until the environment's signal aborts. */
export function runBatches(environment: Environment, scope: Scope): Promise<void> {
  return runController("batch", environment, (enqueue) => build(environment, scope, enqueue));
}
