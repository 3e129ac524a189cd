import { Cache } from "../../../controller/cache.ts";
import {
  type Controller,
  type Environment,
  isInScope,
  runController,
  type Scope,
} from "../../../controller/controller.ts";
import { type KubeObject, keyOf, parseKey } from "../../../kube/objects.ts";
import { configMaps, jobs, pods, services } from "../../../kube/resources.ts";
import { miniClusters } from "../api/minicluster.ts";
import { labels } from "../api/names.ts";
import { isFinal } from "../api/status.ts";
import type { Caches, State } from "./context.ts";
import { reconcile } from "./reconciler.ts";
import { trimJob, trimPod } from "./trim.ts";

export interface MiniClusterOptions extends Scope {
  clusterDomain?: string;
}

function ownerKey({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.labels?.[labels.cluster]}`;
}

function build(
  environment: Environment,
  options: MiniClusterOptions,
  enqueue: (key: string) => void,
  isBusy: () => boolean,
): Controller {
  const { namespace, clusterDomain } = options;
  const memos = new Map<string, State>();
  const onChange = (key: string): void => {
    if (isInScope(options, key)) enqueue(key);
  };
  /** When a shared Service goes with its owner, those that borrowed it make their own. */
  const onDelete = ({ metadata }: KubeObject): void => {
    for (const [key, { borrowed }] of memos) {
      if (
        borrowed.size > 0 &&
        parseKey(key).namespace === metadata.namespace &&
        borrowed.delete(metadata.name)
      )
        enqueue(key);
    }
  };
  const children = { namespace, labelSelector: labels.cluster, ownerKey, onChange };
  const caches: Caches = {
    clusters: new Cache(miniClusters, { namespace, ownerKey: keyOf, onChange }),
    jobs: new Cache(jobs, { ...children, trim: trimJob }),
    pods: new Cache(pods, { ...children, trim: trimPod }),
    configMaps: new Cache(configMaps, { ...children, metadataOnly: true }),
    services: new Cache(services, { ...children, metadataOnly: true, onDelete }),
  };
  return {
    sources: [caches.clusters, caches.jobs, caches.pods, caches.configMaps, caches.services],
    subjects: caches.clusters,
    reconcile: (key) => {
      const cluster = caches.clusters.get(key);
      const known = memos.get(key);
      const uid = cluster?.metadata.uid;
      const state: State = known && known.uid === uid ? known : { uid, borrowed: new Map() };
      if (cluster && !isFinal(cluster.status?.phase)) memos.set(key, state);
      else memos.delete(key);
      return reconcile({ ...environment, caches, state, clusterDomain, isBusy }, key);
    },
  };
}

/** Runs the MiniCluster controller until the environment's signal aborts. */
export function runMiniClusters(environment: Environment, options: MiniClusterOptions): Promise<void> {
  return runController("minicluster", environment, (enqueue, isBusy) =>
    build(environment, options, enqueue, isBusy),
  );
}
