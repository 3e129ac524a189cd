/** The names, labels and paths that users script against. */

export const labels = {
  /** On the pod and the Job, with the Batch's name. */
  batch: "infinispan_batch",
  app: "app",
} as const;

/** On a Job, its pod and its ConfigMap, with the Batch's whole name, if Muster made them. */
export const batchAnnotation = "muster/batch";

export const containerName = "batch";

/** The key of the ConfigMap that holds the script. */
export const scriptKey = "batch";

/** Holds the UID of the Batch that an inline script is for. */
export const scriptOwnerKey = ".muster-owner";

export const paths = {
  script: "/etc/batch",
  credentials: "/etc/security/admin",
  certificates: "/etc/security/tls",
  scratch: "/muster",
} as const;
