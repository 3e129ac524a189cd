import type { Kind } from "../kind.ts";

export type Part = "rights" | "workload";

/** One installation of the operator. The chart's values have the same names and defaults. */
export interface Installation {
  image: string;
  /** The namespace that the operator runs in. */
  namespace: string;
  /** Whether the operator serves only the namespace that it runs in. */
  namespaced?: boolean;
  /**
   * The only part to install. A cluster's administrator installs the rights, after which the admin of the namespace can
   * install the workload.
   */
  part?: Part;
  controllers: readonly Kind[];
  replicas: number;
  resources: Record<"requests" | "limits", Record<string, string>>;
  /** Where an operator for every namespace has its Lease. If unset, that is the namespace that it runs in. */
  leaseNamespace?: string;
  leaseSeconds: number;
  runMetrics?: number;
  imagePullSecret?: string;
  clusterDomain?: string;
  ingressDomain?: string;
  ingressClass?: string;
  prometheusUrl?: string;
  /** A Secret whose key `token` is a bearer token for Prometheus. */
  prometheusTokenSecret?: string;
}

export const defaults = {
  namespace: "muster-system",
  replicas: 2,
  resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "1Gi" } },
  leaseSeconds: 15,
};
