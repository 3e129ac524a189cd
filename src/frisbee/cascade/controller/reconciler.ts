import type { CreateReconciler, Setup } from "../../../controller/reconciler.ts";
import { chaosObjects } from "../../chaos/api/chaos.ts";
import { checkFaultsAllowed } from "../../chaos/api/policy.ts";
import type { GroupStatus, StoredGroup } from "../../group/api.ts";
import { createGroupReconciler } from "../../group/reconciler.ts";
import { queueIfSmall } from "../../jobs/progress.ts";
import { finalizers } from "../../names.ts";
import { prepareGroup } from "../../template/api/group.ts";
import { instancesOf } from "../../templated.ts";
import type { CascadeSpec } from "../api/cascade.ts";
import { cascadeProblems, cascadeSpec, cascades, chaosOfJob } from "../api/cascade.ts";

async function prepare(setup: Setup, cascade: StoredGroup, spec: CascadeSpec): Promise<GroupStatus> {
  const { status, findings } = await prepareGroup(setup, cascade, { ...spec, part: "chaos" });
  await checkFaultsAllowed(setup, cascades, cascade, { field: "spec.templateRef", ...findings });
  const jobs = Array.from({ length: instancesOf(spec) }, (_, index) =>
    chaosOfJob({ ...cascade, status }, spec, index),
  );
  const own = { queuedJobs: queueIfSmall(jobs) };
  return { ...status, ...own };
}

export const createReconciler: CreateReconciler = (setup) =>
  createGroupReconciler(setup, {
    resource: cascades,
    jobs: chaosObjects,
    spec: cascadeSpec,
    finalizer: finalizers.cascade,
    problemsOf: cascadeProblems,
    prepare,
    specOfJob: chaosOfJob,
  });
