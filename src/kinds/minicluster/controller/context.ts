import { Cache } from "../../../controller/cache.ts";
import type { Setup } from "../../../controller/reconciler.ts";
import type { ParsedSpec } from "../../../controller/spec.ts";
import type { EventPoll } from "../../../controller/warning-events.ts";
import type { ConfigMap, Job, Metadata, Pod, Service } from "../../../kube/objects.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import type { Spec } from "../api/spec.ts";

export interface Caches {
  clusters: Cache<StoredMiniCluster>;
  jobs: Cache<Job>;
  pods: Cache<Pod>;
  configMaps: Cache<ConfigMap>;
  services: Cache<Service>;
}

/** What is remembered between passes over one MiniCluster, to save requests. Losing it changes no result. */
export interface State {
  hasBeenObserved?: boolean;
  /** The Services that it needs and that something else owns, by name, each with what is wrong with it. */
  borrowed: Map<string, string | undefined>;
  /** The shrink that is under way, and the time from which an unready pod counts as drained. */
  shrink?: { size: number; settledAt: number; isSettled?: boolean };
  eventPoll?: EventPoll;
}

/** What every pass of the MiniCluster controller works with. */
export interface ControllerContext extends Setup {
  caches: Caches;
  /** The MiniClusters that use a Service which they do not own, by UID. Each is woken if that Service is deleted. */
  borrowers: Map<string | undefined, { metadata: Metadata; state: State }>;
}

/** What a pass over a MiniCluster that has not finished works with. */
export interface Context extends ControllerContext {
  state: State;
  spec: ParsedSpec<Spec>;
}
