/** What the package exports: each kind's types, and its spec as a zod schema with the API server's rules. */
import type * as z from "zod";
import type { BatchStatus } from "./kinds/batch/api/batch.ts";
import { batchSpec } from "./kinds/batch/api/spec.ts";
import { callSpec } from "./kinds/call/api/spec.ts";
import type { CallStatus } from "./kinds/call/api/status.ts";
import { spec as miniClusterSpec } from "./kinds/minicluster/api/minicluster.ts";
import type { Status as MiniClusterStatus } from "./kinds/minicluster/api/status.ts";
import { scenarioSpec } from "./kinds/scenario/api/spec.ts";
import type { ScenarioStatus } from "./kinds/scenario/api/status.ts";
import type { Metadata } from "./kube/objects.ts";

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
