import type { StoredBatch } from "../api/batch/kind.ts";
import type { Job, Pod } from "../kube/objects.ts";
import type { Cache } from "../runtime/cache.ts";
import type { Inquiry } from "../runtime/complaints.ts";
import type { Environment } from "../runtime/controller.ts";

/** All that one pass works with. */
export interface Context extends Environment {
  caches: { batches: Cache<StoredBatch>; jobs: Cache<Job>; pods: Cache<Pod> };
  memo: { inquiry?: Inquiry };
}
