/** What the package exports: each kind's types, and its spec as a zod schema with the API server's rules. */
import type * as z from "zod";
import type { BatchStatus } from "./api/batch/kind.ts";
import { batchSpec } from "./api/batch/spec.ts";
import { callSpec } from "./api/frisbee/call-spec.ts";
import type { CallStatus } from "./api/frisbee/call-status.ts";
import { spec as miniClusterSpec } from "./api/minicluster/kind.ts";
import type { Status as MiniClusterStatus } from "./api/minicluster/status.ts";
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

export type { BatchStatus, CallStatus, MiniClusterStatus };
export { batchSpec, callSpec, miniClusterSpec };
