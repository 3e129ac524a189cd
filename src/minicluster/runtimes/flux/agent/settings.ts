import type { Settings } from "../../../../protocol/settings.ts";

/** What the operator tells Flux's part of the agent. */
export interface FluxSettings {
  /** Where workers find the lead's broker. The address is unset with `flux.brokerConfig`, which may put it anywhere. */
  leadAddress?: string;
  leadPort: number;
  /** The brokers that must be up before the work starts. */
  quorum: number;
  /** Whether the instance spans more than this MiniCluster. */
  isBursting: boolean;
  /** Whether Flux comes from a view. */
  hasView: boolean;
  /** The GPUs that Flux may schedule on each pod, if there is a GPU limit. */
  gpus?: number;
  /** Whether tasks may run under the wrapper. An archive needs their output in Flux, and other hosts may lack the agent. */
  mayWrapTasks: boolean;
  /** Whether Flux shuts down in order even after a plain submit has succeeded. */
  needsShutdown: boolean;
  /** The brokers' `tbon.topo` and `log-stderr-level`. */
  topology: string;
  logLevel: number;
  /** The folder for the output of batch jobs, and whether that outlasts the pods. */
  logs: string;
  areLogsKept: boolean;
  /** `archive.path`. */
  archive?: string;
  /** The words that submit the work, not yet expanded. */
  submitCommand: string;
  /** The rest are the spec's fields of these names. */
  zeromq?: boolean;
  connectTimeout?: string;
  disableSocket?: boolean;
  noWaitSocket?: boolean;
  completeWorkers?: boolean;
  simple?: boolean;
  wrap?: string;
  pythonPath?: string;
  optionFlags?: string;
  environment: Record<string, string>;
}

export function fluxSettingsOf({ ofRuntime }: Settings): FluxSettings {
  return ofRuntime as FluxSettings;
}

/** Flux's files beside the agent. */
export const fluxFileNames = { brokerConfig: "broker.toml", stoppingConfig: "stopping.toml" };

export interface FluxPaths {
  view: string;
  config: string;
  /** The folders of the broker's configuration, of its other system files, and of its state. */
  brokerConfig: string;
  system: string;
  state: string;
  certificate: string;
  run: string;
  socket: string;
}

/** Where Flux's files are in the shared volume. Users' hooks depend on these paths. */
export function fluxPathsOf({ paths: { shared } }: Settings): FluxPaths {
  const config = `${shared}/config`;
  return {
    view: `${shared}/view`,
    config,
    brokerConfig: `${config}/etc/flux/config`,
    system: `${config}/etc/flux/system`,
    state: `${config}/var/lib/flux`,
    certificate: `${config}/curve/curve.cert`,
    run: `${config}/run/flux`,
    socket: `${config}/run/flux/local`,
  };
}

/** What the lead and the workers say to each other about Flux, over their links. */
export type FluxOrder =
  /** Whether the lead's broker listens, and whether enough brokers have joined it. */
  | { type: "lead-broker"; isListening: boolean; hasQuorum: boolean }
  /** A worker whose rank is drained and idle is unready, which lets the operator remove it. */
  | { type: "drained"; isDrained: boolean };

export type FluxMessage =
  | { type: "worker-broker"; hasJoined: boolean }
  /** A job has run in this pod. */
  | { type: "used" };
