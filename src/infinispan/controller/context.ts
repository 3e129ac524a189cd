import type { Cache } from "../../controller/cache.ts";
import type { Setup } from "../../controller/reconciler.ts";
import type { ParsedSpec } from "../../controller/spec.ts";
import type { EventPoll } from "../../controller/warning-events.ts";
import type { Job, Pod } from "../../kube/objects.ts";
import type { StoredBatch } from "../api/batch.ts";
import type { BatchSpec } from "../api/spec.ts";

export interface Caches {
  batches: Cache<StoredBatch>;
  jobs: Cache<Job>;
  pods: Cache<Pod>;
}

export interface State {
  eventPoll?: EventPoll;
}

/** What every pass of the Batch controller works with. */
export interface ControllerContext extends Setup {
  caches: Caches;
}

/** What a pass over a Batch that has not finished works with. */
export interface Context extends ControllerContext {
  state: State;
  spec: ParsedSpec<BatchSpec>;
}
