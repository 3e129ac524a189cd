/** The names, labels and paths that users script against. */

export const labels = {
  /** On every child, with the MiniCluster's name. The operator watches nothing else. */
  cluster: "muster/minicluster",
  /** What the headless Service selects where several clusters share one. */
  subdomain: "muster/subdomain",
  index: "job-index",
  jobName: "job-name",
  appName: "app.kubernetes.io/name",
  autoscaler: "hpa-selector",
  queue: "kueue.x-k8s.io/queue-name",
} as const;

export const annotations = {
  /** On a worker: where the lead is, so that it need not wait for DNS. */
  leadIp: "muster/lead-ip",
  /** On the lead: the size to drain down to. On the Job: the size last written to it. */
  size: "muster/size",
  /** On the Job and the ConfigMap: the size that the configuration was made for. */
  initialSize: "muster/initial-size",
  /** On the Job: the `suspend` last written to it. */
  suspend: "muster/suspend",
  /** On the Job and the ConfigMap: a digest of the in-pod scripts that they were made for. */
  scripts: "muster/scripts",
  completionIndex: "batch.kubernetes.io/job-completion-index",
  elastic: "kueue.x-k8s.io/elastic-job",
} as const;

export const brokerPort = 8050;
export const maximumSize = 10_000;
/** What the entrypoint ConfigMap can spare for users' text, of the 1 MiB that it may hold. */
export const maximumScriptBytes = 900 * 1024;

/**
 * The exit codes that count against `backoffLimit` and do not fail the Job at once: our own "lost, try
 * again", SIGKILL, SIGTERM, and what a container runtime reports after its node has restarted.
 */
export const lostExitCodes = [75, 137, 143, 255];

export const paths = {
  entrypoint: "/flux_operator",
  podFacts: "/muster",
  home: "/home/flux-operator",
  script: "/tmp/custom-entrypoint.sh",
} as const;

export function entrypointName(name: string): string {
  return `${name}-entrypoint`;
}

export function servicesPodName(name: string): string {
  return `${name}-services`;
}
