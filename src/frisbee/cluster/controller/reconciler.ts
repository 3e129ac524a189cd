import type { CreateReconciler, Setup } from "../../../controller/reconciler.ts";
import type { GroupStatus, StoredGroup } from "../../group/api/group.ts";
import { prepareGroup } from "../../group/prepare.ts";
import { createGroupReconciler } from "../../group/reconciler.ts";
import { queueIfSmall } from "../../jobs/progress.ts";
import { finalizers } from "../../names.ts";
import { sharesOf } from "../../schedule/distribution.ts";
import type { StoredService } from "../../service/api/service.ts";
import { frisbeeServices } from "../../service/api/service.ts";
import { instancesOf } from "../../templated.ts";
import type { ClusterSpec } from "../api/cluster.ts";
import { clusterSpec, clusters } from "../api/cluster.ts";
import { clusterProblems, serviceOfJob } from "../api/jobs.ts";

/** How long a Cluster with `placement` or `resources` waits for a node, which an autoscaler may yet add. */
const placementMs = 120_000;

async function prepare(setup: Setup, cluster: StoredGroup, spec: ClusterSpec): Promise<GroupStatus> {
  const { status } = await prepareGroup(setup, cluster, { ...spec, part: "service" });
  const count = instancesOf(spec);
  const jobs = Array.from({ length: count }, (_, index) => serviceOfJob({ ...cluster, status }, spec, index));
  const own = {
    queuedJobs: queueIfSmall(jobs),
    defaultDistribution: spec.defaultDistribution && sharesOf(spec.defaultDistribution, count),
  };
  return { ...status, ...own };
}

/**
 * When a Cluster fails because no node fits its Services. While any Service is scheduled the Cluster keeps waiting,
 * since that Service's end may make room for the others.
 */
function givesUp(
  { placement, resources }: ClusterSpec,
  active: StoredService[],
): { at: number; message: string } | undefined {
  const [first] = active;
  if (!first || !(placement ?? resources) || !active.every(({ status }) => status?.unschedulableSince))
    return undefined;
  return {
    at: Math.max(...active.map(({ status }) => Date.parse(status?.unschedulableSince ?? ""))) + placementMs,
    message: `spec.${placement ? "placement" : "resources"} cannot be met: for ${first.metadata.name}, ${first.status?.message}`,
  };
}

export const createReconciler: CreateReconciler = (setup) =>
  createGroupReconciler(setup, {
    resource: clusters,
    jobs: frisbeeServices,
    spec: clusterSpec,
    finalizer: finalizers.cluster,
    problemsOf: clusterProblems,
    prepare,
    specOfJob: serviceOfJob,
    givesUp,
  });
