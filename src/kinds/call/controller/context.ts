import type { Cache } from "../../../controller/cache.ts";
import type { Environment } from "../../../controller/controller.ts";
import type { StoredCall } from "../api/call.ts";
import type { CompiledCall } from "../api/compile.ts";
import type { VirtualObject } from "../api/virtual-object.ts";
import type { Executions } from "./execution/executions.ts";
import type { Gauge, Prometheus } from "./prometheus.ts";
import type { PhaseAndReason } from "./status/phase.ts";

export interface Caches {
  calls: Cache<StoredCall>;
  jobs: Cache<VirtualObject>;
}

/** What this process knows of one unfinished Call. With it go the outcomes of its running jobs, but nothing reruns. */
export interface State {
  uid?: string;
  compiled?: { generation?: number; compiled: CompiledCall };
  /** What this process writes to claim a job, and the jobs whose claim it has used. */
  claim: string;
  launched: Set<number>;
  isAdmitted?: boolean;
  gauges: Map<string, Gauge>;
  fluxBase?: string;
  statusWrittenAt?: number;
  passedAt?: number;
  /** How the Call ends, once its commands have stopped. */
  ending?: PhaseAndReason;
}

export interface CallSettings {
  /** Whether this process execs with rights that a Call's author may lack. */
  actsForOthers: boolean;
  prometheus?: Prometheus;
}

export interface Context extends Environment, CallSettings {
  caches: Caches;
  executions: Executions;
  state: State;
  enqueue: (key: string) => void;
}

/** All that one pass over a valid Call works with. */
export interface Pass extends Context {
  call: StoredCall;
  compiled: CompiledCall;
}
