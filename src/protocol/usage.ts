/** What the pods tell the lead of what the work has used, and what the CLI asks the lead. */

export interface GpuUse {
  count: number;
  /** How much of the time the GPUs were busy. A GPU that is split by MIG does not tell. */
  percent?: number;
  peakMemoryBytes?: number;
}

/** The lead asks every pod for a reading. */
export interface UsageOrder {
  type: "read-usage";
  round: number;
}

/** One pod's figures for one attempt, so far. */
export interface Reading {
  attempt: number;
  cpuMs: number;
  throttledMs: number;
  peakBytes: number;
  /** The highest sample of memory since the pod's last reading. */
  recentBytes: number;
  overheadBytes: number;
  /** The most that the pod held before the work. */
  setupBytes: number;
  /** How long ago the pod's first task or script began, and its last one ended. The pods' clocks may differ. */
  beganMsAgo?: number;
  endedMsAgo?: number;
  gpu?: GpuUse;
}

/** `round` is unset if nobody has asked. `reading` is unset if the pod has no figures. */
export interface UsageMessage {
  type: "usage";
  round?: number;
  reading?: Reading;
}

/** The CLI asks a running lead for its report so far. */
export interface UsageRequest {
  type: "usage";
}

export interface UsageAnswer {
  type: "report";
  text: string;
}
