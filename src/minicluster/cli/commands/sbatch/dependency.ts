import { jobIdLabel } from "../../../../commands.ts";
import type { Client } from "../../../../kube/client.ts";
import { ignoring } from "../../../../kube/errors.ts";
import { UsageError } from "../../../../protocol/slurm/options.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { hasFinished, type Stored } from "../../../../terminal/view.ts";
import { runResources } from "../../../../workspace/api/names.ts";
import type { Predecessor } from "../../../api/after.ts";

/** A job to wait for. `singleton` stands for all earlier jobs with the same name and user. */
export type Dependency = { id: number; outcome: Predecessor["outcome"] } | "singleton";

/** This annotation has a job's user and name, as `USER/NAME`. */
export const submittedAsAnnotation = "muster/submitted-as";

const outcomes = new Map<string, Predecessor["outcome"]>([
  ["afterok", "Succeeded"],
  ["afternotok", "Failed"],
  ["afterany", "Any"],
]);

function parseEntry(entry: string): Dependency[] {
  if (entry.toLowerCase() === "singleton") return ["singleton"];
  const [type = "", ...ids] = /^\d/.test(entry) ? ["afterany", entry] : entry.split(":");
  const outcome = outcomes.get(type.toLowerCase());
  if (!outcome)
    throw new UsageError(
      `the type "${type}" is not supported; use afterok, afternotok, afterany or singleton`,
    );
  return (ids.length > 0 ? ids : [""]).map((text) => {
    if (/^\d+_\d+$/.test(text))
      throw new UsageError(
        `a job cannot wait for ${text} alone; name its whole array, ${parseInt(text, 10)}`,
      );
    if (!/^\d{1,9}(_\*)?$/.test(text)) throw new UsageError(`"${text}" is not a job's id`);
    return { id: parseInt(text, 10), outcome };
  });
}

export function parseDependencies(text: string): Dependency[] {
  if (text.includes("?")) throw new UsageError("a job cannot wait for one of several, as ? asks; use commas");
  let type = "afterany";
  return text.split(",").flatMap((entry) => {
    if (/^0?$/.test(entry)) return [];
    // An id with no type of its own goes on with the list before it.
    if (entry.includes(":") && !/^\d/.test(entry)) type = entry.split(":")[0]!;
    return parseEntry(/^\d/.test(entry) ? `${type}:${entry}` : entry);
  });
}

export type SubmittedJob = Stored & { kind: keyof typeof runResources };

/** The jobs and arrays that `sbatch` has made in a namespace, with one id or with any. */
export async function listJobs(client: Client, namespace: string, id?: number): Promise<SubmittedJob[]> {
  const labelSelector = id === undefined ? jobIdLabel : `${jobIdLabel}=${id}`;
  const lists = (["MiniCluster", "Scenario"] as const).map(async (kind) => {
    const found = await client
      .list(runResources[kind], { namespace, labelSelector })
      .catch(ignoring(403, 404));
    return (found ?? []).map((object) => ({ ...object, kind }));
  });
  return (await Promise.all(lists)).flat();
}

/** Finds the work that a job of this user and name must wait for. */
export async function findDependencies(
  client: Client,
  { namespace, submittedAs }: { namespace: string; submittedAs: string },
  dependencies: Dependency[],
): Promise<Predecessor[]> {
  const predecessorOf = (
    { kind, metadata: { name, uid } }: SubmittedJob,
    outcome: Predecessor["outcome"],
  ): Predecessor => ({ name, kind, uid, outcome });
  const find = async (dependency: Dependency): Promise<Predecessor[]> => {
    if (dependency === "singleton")
      return (await listJobs(client, namespace))
        .filter(
          (job) => job.metadata.annotations?.[submittedAsAnnotation] === submittedAs && !hasFinished(job),
        )
        .map((job) => predecessorOf(job, "Any"));
    const [job] = await listJobs(client, namespace, dependency.id);
    if (!job)
      throw new InputError(`--dependency: there is no job ${dependency.id} in the namespace ${namespace}`);
    return [predecessorOf(job, dependency.outcome)];
  };
  return (await Promise.all(dependencies.map(find))).flat();
}
