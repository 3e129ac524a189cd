import type { StoredCall } from "../api/frisbee/call.ts";
import type { VirtualObject } from "../api/frisbee/virtual-object.ts";
import type { Cache } from "../runtime/cache.ts";
import type { Environment } from "../runtime/controller.ts";
import type { Executions } from "./execution/executions.ts";
import type { Program } from "./program.ts";
import type { Gauge, Prometheus } from "./prometheus.ts";
import type { Standing } from "./status/standing.ts";

export interface Caches {
  calls: Cache<StoredCall>;
  jobs: Cache<VirtualObject>;
}

/** What this process knows of one unfinished Call. With it go the outcomes of its running jobs, but nothing reruns. */
export interface Memo {
  uid?: string;
  compiled?: { generation?: number; program: Program };
  /** What this process writes to claim a job, and the jobs whose claim it has used. */
  claim: string;
  launched: Set<number>;
  isAdmitted?: boolean;
  gauges: Map<string, Gauge>;
  fluxBase?: string;
  statusWrittenAt?: number;
  passedAt?: number;
  /** How the Call ends, once its commands have stopped. */
  ending?: Standing;
}

export interface CallSettings {
  /** Whether this process execs with rights that a Call's author may lack. */
  actsForOthers: boolean;
  prometheus?: Prometheus;
}

export interface Context extends Environment, CallSettings {
  caches: Caches;
  executions: Executions;
  memo: Memo;
  enqueue: (key: string) => void;
}

/** All that one pass over a valid Call works with. */
export interface Pass extends Context {
  call: StoredCall;
  program: Program;
}
