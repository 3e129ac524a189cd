import type { PodSpec, Volume } from "../../kube/objects.ts";

/** All that a Job needs to know about the Infinispan server that it connects to. */
export interface Target {
  uid?: string;
  /**
   * The format of the credentials: the Infinispan operator's properties, the Helm chart's identities, or
   * plain keys.
   */
  style: "operator" | "helm" | "server";
  url?: string;
  image: string;
  secretName?: string;
  certificates?: Volume["secret"];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** The scheduling and identity fields to copy from the cluster's own pods. */
  pod?: Partial<PodSpec>;
}

/** The reason why a Batch cannot connect to a cluster yet. */
export interface Unready {
  unready: string;
}

/**
 * A volume source for the certificates in a Secret. It mounts only the named keys, so that a PEM private key
 * stays out of the pod.
 */
export function certificatesIn(secretName: string | undefined, ...keys: string[]): Volume["secret"] {
  return secretName
    ? { secretName, optional: true, items: keys.map((key) => ({ key, path: key })) }
    : undefined;
}

/**
 * Keeps only the node affinity. A cluster's pod affinity places its own members, and does not apply to a
 * Batch.
 */
export function nodeAffinityOf(affinity: PodSpec["affinity"]): PodSpec["affinity"] {
  return affinity?.nodeAffinity && { nodeAffinity: affinity.nodeAffinity };
}
