import type { StdinKind } from "./stdin.ts";
import type { JobIdentity } from "./workspace/calls.ts";

/**
 * What the operator tells the agent. A pod's agent is always that of the operator that made its ConfigMap, so the
 * settings can change from one version to the next.
 */

export type Mode = "interactive" | "submit" | "launcher" | "batch" | "batchRaw";

export type HookName = "init" | "pre" | "brokerPre" | "workerPre" | "servicePre" | "command" | "post";

/**
 * The names of the files beside the agent. The user's texts have files of their own, so that none is ever quoted.
 * `position` is a container's place in `containers`.
 */
export const fileNames = {
  settings: "settings.json",
  /** The MiniCluster's UID. The operator overwrites it when the work ends, in the ConfigMap of any version. */
  owner: "setting.owner",
  /** The size that was last asked for, if the cluster was resized. */
  size: "size",
  /** The key of the link. It comes from a Secret, and only the main container has it. */
  key: "key",
  /** The key of the job's workspace, from a Secret, and its address. The operator adds that once the workspace is up. */
  workspaceKey: "workspace-key",
  workspaceAddress: "workspace-address",
  /** `command`, not yet expanded. */
  command: "command",
  hook: (position: number, hook: HookName): string => `hook.${position}.${hook}`,
  script: (position: number): string => `script.${position}`,
  rawScript: (position: number): string => `raw-script.${position}`,
  /** `args`, as JSON. The file exists if the container has `args` or `rawScript`. */
  args: (position: number): string => `args.${position}`,
  specFile: (index: number): string => `file.${index}`,
};

/** The pod's annotations that the agent reads, by the names of the files in which they appear. */
export type Annotation =
  "lead-ip" | "size" | "earlier-attempts" | "deadline" | "workload" | "workspace-address";

export interface Settings {
  /** The MiniCluster's name. */
  name: string;
  runtime: string;
  /** The settings that only that runtime's part of the agent reads. */
  ofRuntime?: unknown;
  paths: {
    /** Where the volume that the pod's containers share is mounted. */
    shared: string;
    /** The home folder for a user who has none. */
    home: string;
    /** The folder in which the pod's annotations appear as files. */
    annotations: string;
    /** Where `commands.script` is saved once it has been expanded. */
    script: string;
    /** The file in which the C library looks up host names before it asks DNS. */
    hosts: string;
    /** The file that becomes the container's termination message. */
    report: string;
  };
  /** The main container's place in `containers`. */
  position: number;
  /** Whether the main container runs its image's ENTRYPOINT, if it has one, to start the agent. */
  usesEntrypoint?: boolean;
  mode: Mode;
  /** `commands.prefix` and `launcherFlags`, not yet expanded. */
  prefix?: string;
  launcherFlags?: string;
  /** The values of the hooks' variables of these names. */
  hosts: string;
  mainHost: string;

  /** The DNS suffix that follows a pod's host name. */
  domain: string;
  /** The first pod's name in DNS. */
  leadName: string;
  /** The port on which the first pod accepts links. */
  linkPort: number;
  /** The port on which every pod answers the kubelet's readiness probe. */
  probePort: number;
  /** A port that is the runtime's to use. */
  runtimePort: number;
  /** `network.interface` and `network.hostNames`. */
  interface?: string;
  hostNames?: string[];
  /** Whether the lead is in another cluster, so that every pod here is a worker. */
  isRemote: boolean;

  /** The number of pods that the cluster was created with, and the most that it can grow to. */
  size: number;
  maxSize: number;
  /** The number of tasks, or 0 for one in each pod. */
  tasks: number;
  /** The whole CPUs of each pod's limit, if it has one. */
  cores?: number;
  gpus?: number;

  retries: number;
  backoffLimit: number;
  /** If this is set, work that has lost a worker is not run again, and this text says why. */
  whyLossIsFinal?: string;
  /** The signal that stops a task, such as `SIGTERM`, and how long the task has after it. */
  stopSignal: string;
  graceSeconds: number;
  deadlineSeconds?: number;
  timeLimitSeconds?: number;
  holdSeconds?: number;
  stallSeconds?: number;

  /** Whether the agent chooses the working directory. Otherwise it keeps the one that the container started in. */
  choosesWorkingDir: boolean;
  workingDir?: string;
  /** Whether the working directory is on a volume that outlasts the pod. */
  workingDirLasts: boolean;
  shareWorkingDir?: boolean;
  /** Whether the spec has `files` or `transfer`, so that the working directory must be writable. */
  writesFiles: boolean;
  /** The entries of `spec.files` that have a relative path, each with the name of the file that holds its text. */
  files: { path: string; source: string }[];
  /** Whether the CLI sends an upload to the lead. One that waits in the workspace does not count. */
  hasUpload: boolean;
  /** How standard input arrives, if the work has any. */
  stdin?: StdinKind;
  download?: {
    patterns: string[];
    /** The longest that the pods wait for the results to be taken, if there is a limit. */
    keepSeconds?: number;
    /** The working directory, if it is on a claim that another pod can mount later. */
    claimFolder?: string;
  };
  workspace?: WorkspaceSettings;
  /** Set if the tasks do not form one program, so that a pod has no use for another's checkpoint. */
  areTasksIndependent?: boolean;

  /** Whether `muster run` is about to connect to the lead, to read its output. */
  isReaderExpected: boolean;
  logging: { directory?: string; quiet?: boolean; strict?: boolean; debug?: boolean; timed?: boolean };
}

export interface WorkspaceSettings {
  name: string;
  port: number;
  job: JobIdentity;
  /** Whether the job starts with the workspace's files. If not, the workspace is made only once results must wait. */
  isRequired: boolean;
  /** Whether later work needs all that this job makes or changes, and not only what the download's patterns match. */
  keepsAll: boolean;
  checkpointSeconds: number;
}

/** What the pod of a workspace is told, in place of `Settings`. */
export interface ServerSettings {
  paths: Pick<Settings["paths"], "shared" | "report">;
  folder: string;
  port: number;
  isLasting: boolean;
  /** How long the pod stays once nothing needs it. It is unset if the files are on the pod's own disk. */
  idleSeconds?: number;
}
