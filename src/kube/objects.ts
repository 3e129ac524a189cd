import type * as k8s from "@kubernetes/client-node";

/** A client-node model as it appears in JSON, where times are strings. */
export type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export type Metadata = Wire<k8s.V1ObjectMeta> & { name: string };

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

type Named<T> = Omit<Wire<T>, "metadata"> & KubeObject;

export type ConfigMap = Named<k8s.V1ConfigMap>;
export type CoreEvent = Named<k8s.CoreV1Event>;
export type Deployment = Named<k8s.V1Deployment>;
export type Job = Named<k8s.V1Job>;
export type Lease = Named<k8s.V1Lease>;
export type Node = Named<k8s.V1Node>;
export type Pod = Named<k8s.V1Pod>;
export type ReplicaSet = Named<k8s.V1ReplicaSet>;
export type StatefulSet = Named<k8s.V1StatefulSet>;
export type Secret = Named<k8s.V1Secret>;
export type Service = Named<k8s.V1Service>;
export type Container = Wire<k8s.V1Container>;
export type ContainerStatus = Wire<k8s.V1ContainerStatus>;
export type PodSpec = Wire<k8s.V1PodSpec>;
export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;
export type Volume = Wire<k8s.V1Volume>;
export type VolumeMount = Wire<k8s.V1VolumeMount>;

export interface CustomResourceDefinition extends KubeObject {
  spec: { versions: { name: string; storage: boolean }[] } & Record<string, unknown>;
  status?: {
    conditions?: { type: string; status: string; message?: string }[] | null;
    storedVersions?: string[];
  };
}

/** An object of a kind for which Muster has no type. */
export type Unstructured = KubeObject & Record<string, unknown>;

/** The key of an object among those of its kind: `namespace/name`. */
export function keyOf({ metadata }: KubeObject): string {
  return `${metadata.namespace ?? ""}/${metadata.name}`;
}

export function parseKey(key: string): { namespace: string; name: string } {
  const [namespace = "", name = ""] = key.split("/");
  return { namespace, name };
}

/** A time in the API's format, which has whole seconds. */
export function timestamp(epochMs: number): string {
  return new Date(epochMs).toISOString().replace(/\.\d+Z$/, "Z");
}

/** Compares names with their numbers in numeric order, so that web-2 comes before web-10. */
export function byName(a: KubeObject, b: KubeObject): number {
  const padded = ({ metadata }: KubeObject): string =>
    metadata.name.replace(/\d+/g, (digits) => digits.padStart(12, "0"));
  return padded(a) < padded(b) ? -1 : 1;
}

/**
 * The annotations with which a pod asks Karpenter and the cluster autoscaler not to remove its node. Both ignore a pod
 * that has ended, and neither annotation holds up a drain.
 */
export const doNotDisrupt = {
  "karpenter.sh/do-not-disrupt": "true",
  "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
} as const;
