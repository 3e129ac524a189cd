import { latestWarningEvent } from "../../controller/warning-events.ts";
import type { Job, KubeObject } from "../../kube/objects.ts";
import type { Context } from "./context.ts";
import type { WarningEvent } from "./status/progress.ts";
import { currentRanks, type Rank } from "./status/ranks.ts";

/** The object whose Events may explain a wait: the Job if pods are missing, or else the first pod still starting. */
function objectToInspect(job: Job, ranks: Rank[]): { object: KubeObject; rank?: number } | undefined {
  // The Job controller records no warnings about a Job that is suspended or that it has not started.
  if (job.spec?.suspend || !job.status?.startTime) return undefined;
  const current = currentRanks(ranks);
  if (current.length < (job.spec?.parallelism ?? 0)) return { object: job };
  const slow = current.find(({ state }) => state === "StartingContainers");
  return slow && { object: slow.pod, rank: slow.index };
}

/** The latest Warning Event of a Job that lacks pods, or of the first pod that is slow to start. */
export async function findWarningEvent(
  context: Context,
  job: Job,
  ranks: Rank[],
): Promise<WarningEvent | undefined> {
  const found = objectToInspect(job, ranks);
  const message = await latestWarningEvent(context, context.state, found?.object);
  return message ? { rank: found?.rank, message } : undefined;
}
