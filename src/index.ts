/** What the package exports: each kind's types, and its spec as a zod schema with the API server's rules. */
import type * as z from "zod";
import { callSpec } from "./frisbee/call/api/spec.ts";
import type { CallStatus } from "./frisbee/call/api/status.ts";
import { scenarioSpec } from "./frisbee/scenario/api/spec.ts";
import type { ScenarioStatus } from "./frisbee/scenario/api/status.ts";
import type { BatchStatus } from "./infinispan/api/batch.ts";
import { batchSpec } from "./infinispan/api/spec.ts";
import type { Metadata } from "./kube/objects.ts";
import { spec as miniClusterSpec } from "./minicluster/api/minicluster.ts";
import type { Status as MiniClusterStatus } from "./minicluster/api/status.ts";

interface Manifest<ApiVersion, Kind, Spec, Status> {
  apiVersion: ApiVersion;
  kind: Kind;
  metadata: Partial<Metadata>;
  spec: Spec;
  status?: Status;
}

export type MiniClusterSpec = z.input<typeof miniClusterSpec>;
export type CallSpec = z.input<typeof callSpec>;
export type BatchSpec = z.input<typeof batchSpec>;

export type MiniCluster = Manifest<
  "flux-framework.org/v1alpha2",
  "MiniCluster",
  MiniClusterSpec,
  MiniClusterStatus
>;
export type Call = Manifest<"frisbee.dev/v1alpha1", "Call", CallSpec, CallStatus>;
export type Batch = Manifest<"infinispan.org/v2alpha1", "Batch", BatchSpec, BatchStatus>;

export type ScenarioSpec = z.input<typeof scenarioSpec>;
export type Scenario = Manifest<"frisbee.dev/v1alpha1", "Scenario", ScenarioSpec, ScenarioStatus>;

export type { BatchStatus, CallStatus, MiniClusterStatus, ScenarioStatus };
export { batchSpec, callSpec, miniClusterSpec, scenarioSpec };
