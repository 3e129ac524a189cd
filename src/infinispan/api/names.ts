/** The names, labels and paths that users script against. */

export const labels = {
  /** The label on the pod and the Job that holds the Batch's name. */
  batch: "infinispan_batch",
  app: "app",
} as const;

/**
 * The annotation that holds the Batch's full name. It is on a Job, its pod and its ConfigMap only if Muster
 * created them.
 */
export const batchAnnotation = "muster/batch";

export const containerName = "batch";

/** The key of the ConfigMap that holds the script. */
export const scriptKey = "batch";

/** The key of the ConfigMap that holds the UID of the Batch, for as long as a pod may run its script. */
export const scriptOwnerKey = ".muster-owner";

export const paths = {
  script: "/etc/batch",
  credentials: "/etc/security/admin",
  certificates: "/etc/security/tls",
  scratch: "/muster",
} as const;
