import { isOwnedBy, ownerReferences } from "../../../controller/ownership.ts";
import { labels } from "../../../frisbee/names.ts";
import { type KubeObject, type Metadata, timestamp } from "../../../kube/objects.ts";
import { shortName } from "../../../schema/short-name.ts";
import { calls, type StoredCall } from "../api/call.ts";
import { annotations, callLabel, jobName } from "../api/names.ts";
import type { CallSpec } from "../api/spec.ts";
import type { VirtualObject } from "../api/virtual-object.ts";

function childMetadata(call: KubeObject, name: string): Metadata {
  const creator = shortName(call.metadata.name);
  return {
    name,
    namespace: call.metadata.namespace,
    labels: {
      [labels.scenario]: creator,
      [labels.component]: "SUT",
      ...call.metadata.labels,
      [labels.createdBy]: creator,
      [callLabel]: creator,
    },
    ownerReferences: ownerReferences(calls, call),
  };
}

export function virtualObjectOf(call: KubeObject, index: number): VirtualObject {
  return { metadata: childMetadata(call, jobName(call.metadata.name, index)), spec: {} };
}

/** After a success only failed jobs are kept; after a failure, all that ended by themselves. */
export function isDisposable(ended: StoredCall, { metadata, status }: VirtualObject): boolean {
  if (!isOwnedBy({ metadata }, ended) || metadata.deletionTimestamp) return false;
  if (status?.phase === "Success") return ended.status?.phase === "Success";
  return status?.phase !== "Failed" || status.outcome?.reason === "Cancelled";
}

/** A run is named for its tick, so that a tick cannot start two. */
export function runOf(call: KubeObject, spec: CallSpec, tick: number): StoredCall {
  const metadata = childMetadata(call, `${call.metadata.name}-${Math.floor(tick / 1000)}`);
  return {
    metadata: { ...metadata, annotations: { [annotations.tick]: timestamp(tick) } },
    spec: { ...spec, repeat: undefined, suspend: undefined },
  };
}
