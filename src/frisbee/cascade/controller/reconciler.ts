import type { CreateReconciler, Setup } from "../../../controller/reconciler.ts";
import { chaosObjects } from "../../chaos/api/chaos.ts";
import type { GroupStatus, StoredGroup } from "../../group/api/group.ts";
import { prepareGroup } from "../../group/prepare.ts";
import { createGroupReconciler } from "../../group/reconciler.ts";
import { queueIfSmall } from "../../jobs/progress.ts";
import { checkFaultsAllowed } from "../../lookup/faults.ts";
import { finalizers } from "../../names.ts";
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
