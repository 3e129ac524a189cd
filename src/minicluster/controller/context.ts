import type { Cache } from "../../controller/cache.ts";
import type { Setup } from "../../controller/reconciler.ts";
import type { ParsedSpec } from "../../controller/spec.ts";
import type { EventPoll } from "../../controller/warning-events.ts";
import type { ConfigMap, CoreEvent, Job, Metadata, Pod, Service } from "../../kube/objects.ts";
import type { WorkspaceRequest } from "../../workspace/api/names.ts";
import type { WorkspaceState } from "../../workspace/cluster/wake.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import type { Spec } from "../api/spec.ts";
import type { PhaseAndReason } from "./status/phase.ts";
import type { SeenEarlier } from "./status/ranks.ts";

export interface Caches {
  clusters: Cache<StoredMiniCluster>;
  jobs: Cache<Job>;
  pods: Cache<Pod>;
  configMaps: Cache<ConfigMap>;
  services: Cache<Service>;
  notices: Cache<CoreEvent>;
}

/** What the controller remembers between passes over one MiniCluster. Losing it costs requests, or detail. */
export interface State extends SeenEarlier {
  hasBeenObserved?: boolean;
  /** The Services that this MiniCluster needs but does not own, by name. The value is a warning if one is unusable. */
  foreignServices: Map<string, string | undefined>;
  /** The shrink that is under way. From the time `settledAt`, a leaving pod that is not ready counts as drained. */
  shrink?: { size: number; settledAt: number; isSettled?: boolean };
  eventPoll?: EventPoll;
  /** The reading of Events, by its `nextAt`, for which the agent's ConfigMaps were last made again. */
  agentRestoredFor?: number;
  /** The last lead pod that was deleted, as it was last seen. It can be gone before a pass has read its report. */
  departedLead?: Pod;
  /** The pods that only an injected sidecar keeps running, by UID, each with the version that was last seen. */
  endedPods?: Map<string | undefined, { resourceVersion?: string; quietAt: number }>;
  /** The UID of the lead pod whose log is being saved. */
  savedLead?: string;
  /** The workspace that keeps its pod up for this MiniCluster. */
  held?: WorkspaceRequest;
  /** What was last found of a workspace that was up, and when to look again if the pods may be waiting for it. */
  workspace?: { name?: string; address?: string; warnings?: string[] };
  workspaceCheckAt?: number;
  workspaceWaitSince?: number;
  /** A failure that is held back until the lead has reported on it. */
  heldFailure?: PhaseAndReason;
}

/** The client, caches and options that every pass of the MiniCluster controller shares. */
export interface ControllerContext extends Setup {
  caches: Caches;
  /** The MiniClusters that use a Service which they do not own, by UID. Each is requeued if that Service is deleted. */
  foreignServiceUsers: Map<string | undefined, { metadata: Metadata; state: State }>;
  /** What was found of each workspace a moment ago, by its namespace, its name and the run that asked. */
  workspaces: Map<string, Promise<WorkspaceState>>;
}

/** The context of one pass over a MiniCluster that has not finished. */
export interface Context extends ControllerContext {
  state: State;
  spec: ParsedSpec<Spec>;
}
