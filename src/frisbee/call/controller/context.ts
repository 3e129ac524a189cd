import type { Cache } from "../../../controller/cache.ts";
import type { Result, Setup } from "../../../controller/reconciler.ts";
import type { JobParent } from "../../jobs/advance.ts";
import type { PhaseAndReason } from "../../jobs/phase.ts";
import type { QueryPoller } from "../../triggers/prometheus.ts";
import type { StoredCall } from "../api/call.ts";
import type { CompiledCall } from "../api/compile.ts";
import type { CallSpec } from "../api/spec.ts";
import type { VirtualObject } from "../api/virtual-object.ts";
import type { Executions } from "./execution/executions.ts";
export interface Caches {
  calls: Cache<StoredCall>;
  jobs: Cache<VirtualObject>;
}

/**
 * What this process knows of one unfinished Call. If this state is lost, the running jobs that are not durable end as
 * unknown, and none is run again without `retryUnknown`.
 */
export interface State {
  /** The compiled spec, and the parsed spec that it was compiled from. */
  compiled?: { from: CallSpec; value: CompiledCall };
  /** The token that this process writes to claim a job. */
  claim: string;
  /** The claims, as `tryKey` names them, whose commands this process has started. */
  launched: Set<string>;
  isAdmitted?: boolean;
  /** When this process first found the targets missing. */
  waitingSince?: number;
  pollers: Map<string, QueryPoller>;
  /** The arguments to put before a command, which connect it to the runtime of the target MiniCluster. */
  execPrefix?: string[];
  /** The failure to report once the Call's running commands have stopped. */
  pendingFailure?: PhaseAndReason;
}

/** What a pass over a Call that has not finished works with. */
export interface Context extends Setup {
  caches: Caches;
  executions: Executions;
  state: State;
  call: StoredCall;
}

/** The context of a pass over a Call whose spec has been compiled. */
export interface CallPass extends Context {
  compiled: CompiledCall;
  /** Why no job or run may start just now, if none may: the Call is suspended, or the operator is outdated. */
  pauseReason?: string;
}

export type CallResult = Result<StoredCall>;

/** The Call as the code that it shares with Clusters and Cascades sees it. */
export function parentOf(pass: CallPass): JobParent {
  return { ...pass, object: pass.call, pacing: pass.compiled };
}
