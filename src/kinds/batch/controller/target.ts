import type { PodSpec, Volume } from "../../../kube/objects.ts";

/** All that a Job needs to know of the Infinispan that it addresses. */
export interface Target {
  uid?: string;
  /** Where its credentials come from: the operator's properties, the chart's identities, or plain keys. */
  style: "operator" | "helm" | "server";
  url?: string;
  image: string;
  secretName?: string;
  certificates?: Volume["secret"];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** Placement and identity, as the cluster's own pods have them. */
  pod?: Partial<PodSpec>;
}

/** Why a cluster cannot be addressed yet. */
export interface Unready {
  unready: string;
}

/** Only the keys that are named are mounted, so a PEM private key stays out of the pod. */
export function certificatesIn(secretName: string | undefined, ...keys: string[]): Volume["secret"] {
  return secretName
    ? { secretName, optional: true, items: keys.map((key) => ({ key, path: key })) }
    : undefined;
}

/** A cluster's pod affinity is about its own members. */
export function nodeAffinityOf(affinity: PodSpec["affinity"]): PodSpec["affinity"] {
  return affinity?.nodeAffinity && { nodeAffinity: affinity.nodeAffinity };
}
