import type { ZodSafeParseResult } from "zod";
import type { StoredMiniCluster } from "../api/minicluster/kind.ts";
import type { Spec } from "../api/minicluster/spec.ts";
import type { ConfigMap, Job, Pod, Service } from "../kube/objects.ts";
import type { Cache } from "../runtime/cache.ts";
import type { Inquiry } from "../runtime/complaints.ts";
import type { Environment } from "../runtime/controller.ts";

export type ParsedSpec = ZodSafeParseResult<Spec>;

export interface Caches {
  clusters: Cache<StoredMiniCluster>;
  jobs: Cache<Job>;
  pods: Cache<Pod>;
  configMaps: Cache<ConfigMap>;
  services: Cache<Service>;
}

/** What spares requests between passes over one MiniCluster. Losing it changes no result. */
export interface Memo {
  uid?: string;
  /** The spec as it was parsed at one generation. */
  parsed?: { generation?: number; result: ParsedSpec };
  statusWrittenAt?: number;
  passedAt?: number;
  /** The Services, by name, that it wants and another owns, each with what is wrong with it. */
  borrowed: Map<string, string | undefined>;
  shrink?: { size: number; settledAt: number; isSettled?: boolean };
  inquiry?: Inquiry;
}

/** All that one pass works with. */
export interface Context extends Environment {
  caches: Caches;
  memo: Memo;
  clusterDomain?: string;
  /** Whether many other objects wait for a pass. */
  isBusy: () => boolean;
}
