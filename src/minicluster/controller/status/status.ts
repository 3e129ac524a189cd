import { setConditions } from "../../../controller/conditions.ts";
import { type Job, timestamp } from "../../../kube/objects.ts";
import type { StoredMiniCluster } from "../../api/minicluster.ts";
import { labels } from "../../api/names.ts";
import { isFinal, type Status } from "../../api/status.ts";
import type { Usage } from "../../api/usage.ts";
import type { Plan } from "../../plan/plan.ts";
import { conditionsOf } from "./conditions.ts";
import type { PhaseAndReason } from "./phase.ts";
import { currentRanks, isUp, leadOf, type Rank } from "./ranks.ts";
import { recordOf } from "./record.ts";
import { jobResult } from "./result.ts";
import { type Attempts, timesOf } from "./times-and-attempts.ts";

/** What one pass found out about a MiniCluster. Its status is computed from this. */
export interface Observation {
  phaseAndReason: PhaseAndReason;
  /** The plan is absent if the spec is invalid, or if the Job is gone. */
  plan?: Plan;
  job?: Job;
  ranks?: Rank[];
  attempts?: Attempts;
  usage?: Usage;
  workspace?: string;
  after?: string[];
  /** Warnings about the spec, and about problems that do not decide the result, such as a sidecar that was restarted. */
  warnings?: string[];
}

function clampMessageOf({ spec, size }: Plan): string | undefined {
  if (spec.size === size) return undefined;
  return `size ${spec.size} is ${spec.size > size ? "above the ceiling" : "below minSize"}, so the cluster has ${size} pods`;
}

function jobFields(plan: Plan, job: Job, ranks: Rank[]): Partial<Status> {
  return {
    size: job.spec?.parallelism ?? 0,
    ready: currentRanks(ranks).filter(({ state }) => state === "Ready").length,
    jobUID: job.metadata.uid,
    ...timesOf(plan, job, ranks),
  };
}

/** When the present wait began. Unless `since` says so, that is when status first had its reason. */
function waitingSinceOf(
  { phase, reason }: PhaseAndReason,
  since: number | undefined,
  previous: Status | undefined,
  now: number,
): string | undefined {
  if (isFinal(phase) || (reason === "Running" && !since)) return undefined;
  if (since) return timestamp(since);
  return (previous?.reason === reason ? previous.waitingSince : undefined) ?? timestamp(now);
}

/** The outputs of work that succeeded, and a warning if some did not fit in the lead's report or went with it. */
function outputsOf({ phase }: PhaseAndReason, ranks: Rank[]): Pick<Status, "outputs" | "outputsWarning"> {
  if (phase !== "Succeeded") return {};
  const lead = leadOf(ranks);
  if (!lead)
    return { outputsWarning: "the lead's pod was gone before its report was read, so any outputs are lost" };
  const { outputs, outputsLeftOut } = lead.report;
  const warning = `"${outputsLeftOut}" of $MUSTER_OUTPUTS is left out: each line must be NAME=value, and all must fit 1 KiB`;
  return { outputs, outputsWarning: outputsLeftOut && warning };
}

/** What became of the results to download, by the lead's report. Status keeps it, since that pod may not stay. */
function resultsOf(plan: Plan | undefined, ranks: Rank[]): string | undefined {
  const lead = leadOf(ranks);
  return lead && (plan?.spec.transfer?.download?.length ?? plan?.workspace?.keepsAll)
    ? (lead.report.results ?? "lost")
    : undefined;
}

/** The steps of a Slurm script. The script's exit code is the result, so a success says if it has gone on after a failure. */
function stepsOf({ phase, message }: PhaseAndReason, ranks: Rank[]): Partial<Status> {
  const { steps, stepCount, failedStepCount = 0 } = leadOf(ranks)?.report ?? {};
  if (!stepCount) return {};
  const { id, name, exitCode } = steps?.find((step) => step.exitCode) ?? {};
  const others =
    failedStepCount > 1 ? `, and ${failedStepCount - 1} more of its ${stepCount} steps failed` : "";
  const isQualified = phase === "Succeeded" && !!exitCode;
  return {
    steps: steps?.map(({ began, ...step }) => ({
      ...step,
      startTime: began ? new Date(began).toISOString() : undefined,
    })),
    ...{ stepCount, failedStepCount },
    message: isQualified ? `${message}, but step ${id} (${name}) failed with ${exitCode}${others}` : message,
  };
}

/** A lead can come and go while no controller looks, but work that has succeeded was started at least once. */
function finalAttempts({ phase, attempts }: Status, plan: Plan | undefined): number | undefined {
  return phase === "Succeeded" && !plan?.isRemote ? attempts || 1 : attempts;
}

/** The fields that not every pass observes. With no operator, only the lead's report shows that a workspace was used. */
function lastingFields(
  { workspace, after, usage, plan, ranks = [] }: Observation,
  previous: StoredMiniCluster["status"],
): Pick<Status, "workspace" | "after" | "usage"> {
  const reported = leadOf(ranks)?.report.results === "stored" ? plan?.workspace?.request.name : undefined;
  return {
    workspace: workspace ?? previous?.workspace ?? reported,
    after: after ?? previous?.after,
    usage: usage ?? previous?.usage,
  };
}

/** Work whose pods are held has ended when the hold began. */
function endTimes({ plan, job, ranks = [] }: Observation, now: number): Partial<Status> {
  const lead = leadOf(ranks);
  const heldUntil = lead?.report.heldUntil;
  if (!heldUntil) return { completionTime: (job && jobResult(job)?.lastTransitionTime) ?? timestamp(now) };
  return {
    completionTime: timestamp(heldUntil - (plan?.spec.holdSeconds ?? 0) * 1000),
    heldUntil: isUp(lead) ? timestamp(heldUntil) : undefined,
  };
}

/** A MiniCluster's next status, computed from its previous status and from what a pass observed. */
export function statusOf(cluster: StoredMiniCluster, observation: Observation, now: number): Status {
  const { metadata, status: previous } = cluster;
  const { phaseAndReason, plan, job, ranks = [], warnings = [] } = observation;
  const { since, holdsResults, ...shown } = phaseAndReason;
  const status: Status = {
    size: 0,
    ready: 0,
    ...previous,
    jobid: "",
    selector: `${labels.autoscaler}=${metadata.name}`,
    maximumSize: plan?.maxSize ?? previous?.maximumSize ?? 0,

    ...(plan &&
      job && {
        startTime: undefined,
        scheduledTime: undefined,
        containersTime: undefined,
        readyTime: undefined,
        ...jobFields(plan, job, ranks),
      }),
    ...observation.attempts,
    ...lastingFields(observation, previous),
    record: recordOf(cluster, plan?.spec, ranks),
    ...shown,
    waitingSince: waitingSinceOf(phaseAndReason, since, previous, now),
  };
  const { outputs, outputsWarning } = outputsOf(phaseAndReason, ranks);
  const conditions = conditionsOf(phaseAndReason, {
    hasJob: !!status.jobUID,
    holdsResults,
    clampMessage: plan && clampMessageOf(plan),
    warnings: [...warnings, ...(outputsWarning ? [outputsWarning] : [])],
  });
  status.conditions = setConditions(
    previous?.conditions,
    conditions,
    now,
    previous?.conditions?.map(({ type }) => type),
  );
  if (!isFinal(phaseAndReason.phase)) return status;
  return {
    ...status,
    ready: 0,
    leads: undefined,
    ...stepsOf(phaseAndReason, ranks),
    attempts: finalAttempts(status, plan),
    outputs,
    outputsWarning,
    results: resultsOf(plan, ranks),
    ...endTimes(observation, now),
  };
}
