import type { ZodSafeParseResult } from "zod";
import type { Cache } from "../../../controller/cache.ts";
import type { Environment } from "../../../controller/controller.ts";
import type { EventPoll } from "../../../controller/warning-events.ts";
import type { ConfigMap, Job, Pod, Service } from "../../../kube/objects.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import type { Spec } from "../api/spec.ts";

export type ParsedSpec = ZodSafeParseResult<Spec>;

export interface Caches {
  clusters: Cache<StoredMiniCluster>;
  jobs: Cache<Job>;
  pods: Cache<Pod>;
  configMaps: Cache<ConfigMap>;
  services: Cache<Service>;
}

/** What spares requests between passes over one MiniCluster. Losing it changes no result. */
export interface State {
  uid?: string;
  /** The spec as it was parsed at one generation. */
  parsed?: { generation?: number; result: ParsedSpec };
  statusWrittenAt?: number;
  passedAt?: number;
  /** The Services, by name, that it wants and another owns, each with what is wrong with it. */
  borrowed: Map<string, string | undefined>;
  shrink?: { size: number; settledAt: number; isSettled?: boolean };
  eventPoll?: EventPoll;
}

/** All that one pass works with. */
export interface Context extends Environment {
  caches: Caches;
  state: State;
  clusterDomain?: string;
  /** Whether many other objects wait for a pass. */
  isBusy: () => boolean;
}
