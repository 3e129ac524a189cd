import { isOwnedBy, ownerReferences } from "../../../controller/ownership.ts";
import type { KubeObject, Metadata } from "../../../kube/objects.ts";
import { shortName } from "../../../schema/fields.ts";
import { jobName, labels } from "../../names.ts";
import { calls, type StoredCall } from "../api/call.ts";
import { callLabel } from "../api/names.ts";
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

/**
 * Whether a finished Call no longer needs a VirtualObject. A Call that succeeded keeps only its failed jobs.
 * A Call that failed keeps every job that ended without being cancelled.
 */
export function isDisposable(ended: StoredCall, { metadata, status }: VirtualObject): boolean {
  if (!isOwnedBy({ metadata }, ended) || metadata.deletionTimestamp) return false;
  if (status?.phase === "Success") return ended.status?.phase === "Success";
  return status?.phase !== "Failed" || status.outcome?.reason === "Cancelled";
}

/** Builds one run of a repeating Call. */
export function runOf(call: KubeObject, spec: CallSpec, { name, annotations }: Metadata): StoredCall {
  return {
    metadata: { ...childMetadata(call, name), annotations },
    spec: { ...spec, repeat: undefined, suspend: undefined },
  };
}
