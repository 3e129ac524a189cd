import { awaitAll } from "../../../controller/await-all.ts";
import { BlockedError } from "../../../controller/blocked.ts";
import { createChild } from "../../../controller/children.ts";
import type { Job } from "../../../kube/objects.ts";
import { partialAdmissionRules } from "../../api/kueue.ts";
import { annotations } from "../../api/names.ts";
import type { Plan, Preference } from "../../plan/plan.ts";
import { prerequisites } from "../children/all.ts";
import { indexedJob } from "../children/job.ts";
import type { Context } from "../context.ts";
import { provideAgent } from "./agent.ts";
import { createScripts } from "./scripts.ts";
import { ensureServices } from "./services.ts";
import { createWatched } from "./watched-child.ts";

/**
 * What to leave out of a Job that is refused, in order. GKE Autopilot, for one, does not let a pod keep its node if
 * that pod has an affinity to others, or runs on a spot node.
 */
const concessions: Preference[][] = [["affinity"], ["do-not-disrupt"], ["affinity", "do-not-disrupt"]];

export function leftOutOf({ metadata }: Job): Preference[] {
  return (metadata.annotations?.[annotations.leftOut]?.split(",") ?? []) as Preference[];
}

export function leftOutWarnings(job: Job): string[] {
  const effects = {
    affinity: "the pods have no preference for one zone or for separate nodes",
    "do-not-disrupt": "an autoscaler may remove the pods' nodes",
  };
  return leftOutOf(job).map(
    (each) => `the cluster refused the Job with Muster's ${each}, so ${effects[each]}`,
  );
}

/** Creates the Job with as many of Muster's preferences as the cluster takes. If none helps, the first refusal stands. */
async function createAccepted(context: Context, plan: Plan): Promise<Job> {
  let refusal: unknown;
  for (const leftOut of [[], ...concessions]) {
    try {
      return await createWatched(context, plan, context.caches.jobs, indexedJob({ ...plan, leftOut }));
    } catch (error) {
      if (!(error instanceof BlockedError) || error.conflict) throw error;
      refusal ??= error;
    }
  }
  throw refusal;
}

/** Creates the children. The Job comes last, because from then on the work needs nothing more from the operator. */
export async function createJob(context: Context, plan: Plan): Promise<Job> {
  const broken = partialAdmissionRules.find(({ holds }) => !holds(plan.cluster));
  if (broken) throw new BlockedError("InvalidSpec", broken.message);
  await awaitAll([
    createScripts(context, plan),
    provideAgent(context, plan.cluster),
    ensureServices(context, plan),
    ...prerequisites(plan).map((child) =>
      createChild(context.client, plan.cluster, child, { metadataOnly: true }),
    ),
  ]);
  return createAccepted(context, plan);
}
