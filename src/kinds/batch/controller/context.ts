import type { Cache } from "../../../controller/cache.ts";
import type { Environment } from "../../../controller/controller.ts";
import type { EventPoll } from "../../../controller/warning-events.ts";
import type { Job, Pod } from "../../../kube/objects.ts";
import type { StoredBatch } from "../api/batch.ts";

/** All that one pass works with. */
export interface Context extends Environment {
  caches: { batches: Cache<StoredBatch>; jobs: Cache<Job>; pods: Cache<Pod> };
  state: { eventPoll?: EventPoll };
}
