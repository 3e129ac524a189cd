import type { Job } from "../../kube/objects.ts";
import { labels } from "../api/names.ts";
import type { Plan } from "../plan/plan.ts";
import type { Context } from "./context.ts";
import { cachedRanks, ranksAmong, withDepartedLead } from "./pods.ts";
import { withLeadsAccount } from "./status/failure.ts";
import type { PhaseAndReason } from "./status/phase.ts";
import { currentPhaseOf } from "./status/progress.ts";
import { isUp, leadOf, type Rank } from "./status/ranks.ts";
import { explainsResult, finalPhaseOf, heldResult, jobResult } from "./status/result.ts";

/** What a pass makes of the Job and its pods, and when to run another pass even if nothing changes. */
export interface Assessment {
  phaseAndReason: PhaseAndReason;
  ranks: Rank[];
  warnings?: string[];
  /** The name of the workspace, if that is up. */
  workspace?: string;
  requeueAt?: number;
}

/** How long a failure waits for the lead, which alone knows the tasks and the last lines of a worker that failed. */
const leadsAccountMs = 15_000;

/** The Job's pods. They are listed from the API server if the cached ones do not explain the Job's result. */
async function ranksForResult(context: Context, plan: Plan, job: Job, cached: Rank[]): Promise<Rank[]> {
  if (context.state.heldFailure ?? explainsResult(job, cached)) return cached;
  const selection = { namespace: plan.namespace, labelSelector: `${labels.cluster}=${plan.name}` };
  return ranksAmong(context, await context.client.list(context.caches.pods.kind, selection), job);
}

/** Whether the lead is gone from these ranks, and the watch has yet to bring its last state, which has its report. */
function isLeadOnItsWay(context: Context, plan: Plan, job: Job, ranks: Rank[]): boolean {
  const lead = leadOf(cachedRanks(context, plan.cluster, job));
  return !!lead && !ranks.some(({ pod }) => pod.metadata.uid === lead.pod.metadata.uid);
}

/** How the MiniCluster ended, if its Job has a result. */
export async function conclude(
  context: Context,
  plan: Plan,
  job: Job,
  cached: Rank[],
): Promise<Assessment | undefined> {
  const { state, now } = context;
  const decidedAt = jobResult(job)?.lastTransitionTime;
  if (!jobResult(job)) return undefined;
  const ranks = await ranksForResult(context, plan, job, cached);
  const requeueAt = Date.parse(decidedAt ?? "") + leadsAccountMs;
  if (now() < requeueAt && isLeadOnItsWay(context, plan, job, ranks))
    return { phaseAndReason: currentPhaseOf(plan, job, cached), ranks: cached, requeueAt };
  const known = withDepartedLead(context, job, ranks);
  const held = heldResult(plan, known);
  if (held) return { phaseAndReason: held, ranks };
  const result = state.heldFailure ?? finalPhaseOf(plan, job, known, state);
  if (result?.phase !== "Failed") return result && { phaseAndReason: result, ranks };

  const lead = leadOf(known);
  const isAwaited = lead && (isUp(lead) || lead.state === "Stopping");
  const isAboutPod = !!result.failure || result.reason === "BackoffLimitExceeded";
  if (!isAwaited || !isAboutPod || plan.cluster.status?.phase !== "Running" || !(now() < requeueAt))
    return { phaseAndReason: withLeadsAccount(result, lead), ranks };
  state.heldFailure = result;
  const message = `${result.message}; the other pods are stopping`;
  return { phaseAndReason: { phase: "Running", reason: "Running", message }, ranks, requeueAt };
}
