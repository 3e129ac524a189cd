import { setConditions } from "../../../../controller/conditions.ts";
import { type Job, timestamp } from "../../../../kube/objects.ts";
import type { StoredMiniCluster } from "../../api/minicluster.ts";
import { labels } from "../../api/names.ts";
import { isFinal, type Status } from "../../api/status.ts";
import type { Plan } from "../plan.ts";
import { conditionsOf } from "./conditions.ts";
import { attemptsOf, timesOf } from "./history.ts";
import type { PhaseAndReason } from "./phase.ts";
import { currentRanks, type Rank } from "./ranks.ts";
import { jobResult } from "./result.ts";

export interface Observation {
  summary: PhaseAndReason;
  /** Absent when the spec is invalid. */
  plan?: Plan;
  job?: Job;
  ranks?: Rank[];
  /** What the spec sets that will not do what it seems to. */
  specWarnings?: string[];
  /** What is wrong in the cluster, beside the work. */
  warnings?: string[];
}

function clampOf({ spec, size }: Plan): string | undefined {
  if (spec.size === size) return undefined;
  return `size ${spec.size} is ${spec.size > size ? "above the ceiling" : "below minSize"}, so the cluster has ${size} pods`;
}

function jobFields(plan: Plan, job: Job, ranks: Rank[]): Partial<Status> {
  return {
    size: job.spec?.parallelism ?? 0,
    ready: currentRanks(ranks).filter(({ state }) => state === "Ready").length,
    jobUID: job.metadata.uid,
    ...timesOf(plan, job, ranks),
    ...attemptsOf(plan, ranks),
  };
}

export function statusOf(
  { metadata, status: previous }: StoredMiniCluster,
  seen: Observation,
  now: number,
): Status {
  const { summary, plan, job, ranks = [], specWarnings = [], warnings = [] } = seen;
  const status: Status = {
    size: 0,
    ready: 0,
    ...previous,
    jobid: "",
    selector: `${labels.autoscaler}=${metadata.name}`,
    maximumSize: plan?.ceiling ?? previous?.maximumSize ?? 0,
    warnings: warnings.length > 0 ? warnings : undefined,
    ...(plan &&
      job && {
        startTime: undefined,
        scheduledTime: undefined,
        containersTime: undefined,
        readyTime: undefined,
        ...jobFields(plan, job, ranks),
      }),
    ...summary,
  };
  const conditions = conditionsOf(summary, {
    hasJob: !!status.jobUID,
    clamp: plan && clampOf(plan),
    warnings: [...specWarnings, ...warnings],
  });
  status.conditions = setConditions(
    previous?.conditions,
    conditions,
    now,
    previous?.conditions?.map(({ type }) => type),
  );
  if (!isFinal(summary.phase)) return status;
  return {
    ...status,
    ready: 0,
    leads: undefined,
    completionTime: (job && jobResult(job)?.lastTransitionTime) ?? timestamp(now),
  };
}
