import type { Client } from "../../../kube/client.ts";
import { hasStatus, messageOf } from "../../../kube/errors.ts";
import { duration, printable, table } from "../../../terminal/terminal.ts";
import { type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { planFor } from "../../plan/plan.ts";
import { findRunningRank } from "../ranks.ts";
import { AgentJobs, listedJobOf } from "./agent-jobs.ts";
import type { ListedJob } from "./job-queue.ts";
import { openJobQueue } from "./open.ts";

/** The tables of jobs and of steps in `muster status`. */

function tableOf(heading: string, jobs: ListedJob[]): string[] {
  const rows = jobs.map(({ id, name, state, tasks, pods, seconds, result }) =>
    [id, name, state, tasks, pods, duration(seconds * 1000), result].map(printable),
  );
  return rows.length > 0
    ? ["", table([[heading, "NAME", "STATE", "TASKS", "PODS", "TIME", "RESULT"], ...rows])]
    : [];
}

function storedSteps({ status }: StoredMiniCluster): string[] {
  const { steps = [], stepCount = 0, failedStepCount } = status ?? {};
  const rows = steps.map((step) => listedJobOf({ ...step, id: String(step.id), state: "ended" }));
  const rest = `${stepCount - steps.length} more steps are not listed; of all ${stepCount}, ${failedStepCount} failed`;
  return [...tableOf("STEP", rows), ...(stepCount > steps.length ? [rest] : [])];
}

/** A standing cluster has its latest jobs, and a Slurm job its steps. While they run, only the lead knows them. */
export async function describeJobs(client: Client, cluster: StoredMiniCluster): Promise<string[]> {
  if (cluster.status?.phase !== "Running") return storedSteps(cluster);
  const { mode, traits, name } = planFor({ ...cluster, spec: storedSpecOf(cluster) });
  const isStanding = mode === "interactive";
  if (!isStanding && !traits.honours.includes("slurm")) return [];
  try {
    const queue = isStanding
      ? await openJobQueue(client, cluster)
      : new AgentJobs(client, cluster, (await findRunningRank(client, cluster, 0)).pod);
    const jobs = await queue.list(AbortSignal.timeout(10_000));
    if (isStanding && jobs.length === 0)
      return ["", `no jobs yet; \`muster submit --into ${name}\` runs one`];
    return tableOf(isStanding ? "JOB" : "STEP", jobs);
  } catch (error) {
    const why = hasStatus(error, 403) ? "that needs the right to exec" : messageOf(error);
    return ["", printable(`the ${isStanding ? "jobs" : "steps"} cannot be listed: ${why}`)];
  }
}
