import { awaitAll } from "../../../../controller/await-all.ts";
import { createChild } from "../../../../controller/children.ts";
import type { Job } from "../../../../kube/objects.ts";
import { prerequisites } from "../children/all.ts";
import { indexedJob } from "../children/job.ts";
import type { Context } from "../context.ts";
import type { Plan } from "../plan.ts";
import { createScripts } from "./scripts.ts";
import { ensureServices } from "./services.ts";
import { createWatched } from "./watched-child.ts";

/** Creates the children. The Job comes last, because from then on the work needs nothing more from the operator. */
export async function createJob(context: Context, plan: Plan): Promise<Job> {
  await awaitAll([
    createScripts(context, plan),
    ensureServices(context, plan),
    ...prerequisites(plan).map((child) =>
      createChild(context.client, plan.cluster, child, { metadataOnly: true }),
    ),
  ]);
  return createWatched(context, plan, context.caches.jobs, indexedJob(plan));
}
