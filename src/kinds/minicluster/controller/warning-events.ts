import { latestWarningEvent } from "../../../controller/warning-events.ts";
import type { Job, KubeObject } from "../../../kube/objects.ts";
import type { Context } from "./context.ts";
import type { WarningEvent } from "./status/progress.ts";
import { currentRanks, type Rank } from "./status/ranks.ts";

function suspect(job: Job, ranks: Rank[]): { object: KubeObject; rank?: number } | undefined {
  // Until the Job controller has begun, it has nothing to complain of.
  if (job.spec?.suspend || !job.status?.startTime) return undefined;
  const current = currentRanks(ranks);
  if (current.length < (job.spec?.parallelism ?? 0)) return { object: job };
  const slow = current.find(({ state }) => state === "StartingContainers");
  return slow && { object: slow.pod, rank: slow.index };
}

/** What Events say of the Job, or of the first rank that is slow to start. */
export async function findWarningEvent(
  context: Context,
  job: Job,
  ranks: Rank[],
): Promise<WarningEvent | undefined> {
  const found = suspect(job, ranks);
  const message = await latestWarningEvent(context, context.state, found?.object);
  return message ? { rank: found?.rank, message } : undefined;
}
