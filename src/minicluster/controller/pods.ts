import { isOwnedBy } from "../../controller/ownership.ts";
import { type Job, keyOf, type Pod } from "../../kube/objects.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import type { Plan } from "../plan/plan.ts";
import type { Context, ControllerContext } from "./context.ts";
import { noticesOf } from "./notices.ts";
import { type Rank, ranksOf } from "./status/ranks.ts";
import { type Attempts, attemptsOf } from "./status/times-and-attempts.ts";

export function ranksAmong({ now, caches }: ControllerContext, pods: Pod[], job: Job): Rank[] {
  return ranksOf(
    pods.filter((pod) => isOwnedBy(pod, job)),
    now(),
    noticesOf(caches.notices, job),
  );
}

export function cachedRanks(context: ControllerContext, cluster: StoredMiniCluster, job: Job): Rank[] {
  return ranksAmong(context, context.caches.pods.ownedBy(keyOf(cluster)), job);
}

/** The ranks, after the last lead that was deleted. That lead is then the current one only if there is no other. */
export function withDepartedLead(context: Context, job: Job, ranks: Rank[]): Rank[] {
  const { departedLead } = context.state;
  if (!departedLead || ranks.some(({ pod }) => pod.metadata.uid === departedLead.metadata.uid)) return ranks;
  return [...ranksAmong(context, [departedLead], job), ...ranks];
}

/** How often the work has been started, by what status, the leads' reports and their notices say. */
export function countAttempts(context: Context, plan: Plan, job: Job, ranks: Rank[]): Attempts {
  return attemptsOf(plan, withDepartedLead(context, job, ranks));
}
