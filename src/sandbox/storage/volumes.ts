/** Says which claims get a volume, and builds the objects that answer a claim. */
import type { V1PersistentVolume, V1PersistentVolumeClaim } from "@kubernetes/client-node";
import { type CoreEvent, type KubeObject, timestamp, type Wire } from "../../kube/objects.ts";
import { resource } from "../../kube/resources.ts";
import { provisionerName } from "./class.ts";

export type Claim = Wire<V1PersistentVolumeClaim> & KubeObject;
type PersistentVolume = Wire<V1PersistentVolume> & KubeObject;

export const volumeClaims = resource<Claim>("v1", "PersistentVolumeClaim");
export const persistentVolumes = resource<PersistentVolume>("v1", "PersistentVolume");

const provisionedBy = "pv.kubernetes.io/provisioned-by";

/** The name of the volume that a claim has, or would be given. */
export function volumeNameOf({ metadata, spec }: Claim): string {
  return spec?.volumeName || `pvc-${metadata.uid}`;
}

/** Whether `volumeNameOf` could have made up this name. A claim can name any other text, even a path. */
export function isGeneratedName(name: string): boolean {
  return /^pvc-[0-9a-f-]{36}$/.test(name);
}

export function isProvisionedHere({ metadata }: PersistentVolume): boolean {
  return metadata.annotations?.[provisionedBy] === provisionerName;
}

/** The node that the scheduler has chosen, if the claim waits for a volume from this provisioner. */
export function nodeAwaitingVolume({ metadata, spec }: Claim): string | undefined {
  const { annotations = {}, deletionTimestamp } = metadata;
  const isOurs = annotations["volume.kubernetes.io/storage-provisioner"] === provisionerName;
  if (!isOurs || spec?.volumeName || deletionTimestamp) return undefined;
  return annotations["volume.kubernetes.io/selected-node"];
}

export function requestOf({ spec }: Claim): string {
  return spec?.resources?.requests?.storage ?? "0";
}

/** Why a claim cannot have a volume, if it cannot. */
export function refusalOf({ spec = {} }: Claim): string | undefined {
  const shared = spec.accessModes?.find((mode) => mode.endsWith("Many"));
  if (shared) return `the access mode ${shared} is not supported, because a volume belongs to one node`;
  if (spec.volumeMode === "Block") return "the volume mode Block is not supported";
  if (spec.selector) return "a claim with a selector is not supported";
  if (spec.dataSource ?? spec.dataSourceRef) return "a claim with a dataSource is not supported";
  return undefined;
}

function referenceTo({ metadata: { name, namespace, uid } }: Claim): CoreEvent["involvedObject"] {
  return { apiVersion: volumeClaims.apiVersion, kind: volumeClaims.kind, name, namespace, uid };
}

/** The Event's name is the same each time, so that a claim gets only one. */
export function failureEvent(claim: Claim, reason: string, now: number): CoreEvent {
  return {
    metadata: { namespace: claim.metadata.namespace, name: `${volumeNameOf(claim)}.failed` },
    involvedObject: referenceTo(claim),
    type: "Warning",
    reason: "ProvisioningFailed",
    message: `failed to provision volume with StorageClass "${claim.spec?.storageClassName}": ${reason}`,
    source: { component: provisionerName },
    firstTimestamp: timestamp(now),
    lastTimestamp: timestamp(now),
    count: 1,
  };
}

/** The volume is `local` and not `hostPath`, because the kubelet applies a pod's `fsGroup` only to the former. */
export function volumeFor(
  claim: Claim,
  { node, path, reclaimPolicy }: { node: string; path: string; reclaimPolicy?: string },
): PersistentVolume {
  const onNode = { key: "kubernetes.io/hostname", operator: "In", values: [node] };
  return {
    metadata: { name: volumeNameOf(claim), annotations: { [provisionedBy]: provisionerName } },
    spec: {
      accessModes: claim.spec?.accessModes,
      capacity: { storage: requestOf(claim) },
      claimRef: referenceTo(claim),
      local: { path },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [onNode] }] } },
      persistentVolumeReclaimPolicy: reclaimPolicy,
      storageClassName: claim.spec?.storageClassName,
    },
  };
}
