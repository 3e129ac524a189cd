import { agentFolder, agentProgram } from "../../protocol/entrypoint.ts";

/** The names, labels and paths of a MiniCluster's children. Users' scripts depend on them. */

export const labels = {
  /** Every child has this label, with the MiniCluster's name. The operator watches only children that have it. */
  cluster: "muster/minicluster",
  /** The headless Service selects pods by this label when several MiniClusters may share that Service. */
  subdomain: "muster/subdomain",
  index: "job-index",
  jobName: "job-name",
  appName: "app.kubernetes.io/name",
  autoscaler: "hpa-selector",
  queue: "kueue.x-k8s.io/queue-name",
} as const;

export const annotations = {
  /** On a worker pod, this holds the lead's IP address, so that the worker need not wait for DNS. */
  leadIp: "muster/lead-ip",
  /** On the lead pod, this is the size to drain down to. On the Job, it is the size that Muster last wrote. */
  size: "muster/size",
  /** On the lead pod, this is how often earlier leads started the work. */
  earlierAttempts: "muster/earlier-attempts",
  /** On the lead pod, this is when the deadline passes, in seconds since the epoch. The lead then stops the work. */
  deadline: "muster/deadline",
  /** On the Job and the ConfigMap, this is the size that the configuration was made for. */
  initialSize: "muster/initial-size",
  /** On the Job, this is the value of `suspend` that Muster last wrote. */
  suspend: "muster/suspend",
  /** On the Job and the ConfigMap, this is the digest of the agent that they were made for. */
  scripts: "muster/scripts",
  /** On the Job, this names the workspace whose key its pods have. */
  workspace: "muster/workspace",
  /** On the ConfigMap and on the lead pod, this is the address of that workspace, once it has been up. */
  workspaceAddress: "muster/workspace-address",
  /** On a MiniCluster, this says that `muster run` will read the output, so that the lead waits a little for it. */
  readerExpected: "muster/reader-expected",
  /** On a pod, this says that the image's ENTRYPOINT starts the agent, so that only the report shows how the pod ended. */
  entrypoint: "muster/entrypoint",
  /** In `spec.pod.annotations`, this says that nobody asked for `runtime: plain`, so that an MPI program must fail under it. */
  defaultRuntime: "muster/default-runtime",
  /** On the Job, this lists the preferences that its pods lack, because the cluster refused the Job with them. */
  leftOut: "muster/left-out",
  /** On the ConfigMap with a saved log, this names the lead's pod if the log was read until that lead had stopped. */
  endedLog: "muster/ended-log",
  /** On a pod, this is why the operator gave it a final phase. */
  ended: "muster/ended",
  completionIndex: "batch.kubernetes.io/job-completion-index",
  /** Kueue puts this on the pods of a Job that it has admitted. */
  workload: "kueue.x-k8s.io/workload",
  elastic: "kueue.x-k8s.io/elastic-job",
  minParallelism: "kueue.x-k8s.io/job-min-parallelism",
} as const;

export const brokerPort = 8050;
export const maximumSize = 10_000;
/** The room for users' commands and hooks in the entrypoint ConfigMap, which may hold 1 MiB in all. */
export const maximumScriptBytes = 900 * 1024;

/** The conditions that the operator sets on a pod, for the Job's failure policy to read. */
export const podConditions = {
  /** If this pod's container is killed or missing now, the work is not the cause. */
  replaceable: "muster/Replaceable",
  /** The operator gave this pod up, since its node is lost or will never start it. Nothing that the pod reports later counts. */
  released: "muster/Released",
} as const;

export const paths = {
  entrypoint: agentFolder,
  /** The program with which a command reaches a pod's agent. */
  agent: agentProgram,
  podFacts: "/muster",
  home: "/home/flux-operator",
  script: "/tmp/custom-entrypoint.sh",
} as const;

export function entrypointName(name: string): string {
  return `${name}-entrypoint`;
}

export function savedLogName(name: string): string {
  return `${name}-log`;
}

export function servicesPodName(name: string): string {
  return `${name}-services`;
}

/** The volume that has the agent, its settings and the user's texts. */
export const scriptsVolume = "muster-scripts";
