import type { Client } from "../../../kube/client.ts";
import { InputError } from "../../../terminal/errors.ts";
import { type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { runtimeTraits } from "../../api/runtimes.ts";
import { findRunningRank } from "../ranks.ts";
import { AgentJobs } from "./agent-jobs.ts";
import { FluxJobs } from "./flux/jobs.ts";
import type { JobQueue } from "./job-queue.ts";

/** Any Flux instance takes more jobs. Under another runtime, only a standing cluster does. */
export async function openJobQueue(client: Client, cluster: StoredMiniCluster): Promise<JobQueue> {
  const { name } = cluster.metadata;
  const { runtime, suspend, interactive } = storedSpecOf(cluster);
  const hasFlux = runtimeTraits[runtime].honours.includes("flux");
  if (suspend) throw new Error(`${name} is suspended`);
  if (!hasFlux && !interactive)
    throw new InputError(
      `${name} runs work of its own, and takes no more jobs; \`muster submit --interactive\` starts a cluster that does`,
    );
  const { pod } = await findRunningRank(client, cluster, 0);
  return new (hasFlux ? FluxJobs : AgentJobs)(client, cluster, pod);
}
