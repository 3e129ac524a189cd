import * as z from "zod";
import { expandHosts } from "../../protocol/slurm/hostlist.ts";
import { UsageError } from "../../protocol/slurm/options.ts";
import { dnsLabel, matching } from "../../schema/fields.ts";

export const hostNames = z
  .array(matching(/^[-a-z0-9,[\]]+$/, "a list of hosts, such as node-[0-3] or boss,node-[1-3]", 1024))
  .min(1)
  .max(4)
  .optional()
  .describe(
    "Lists such as `node-[0-3]`, each of which gives the pods more names, in order. The names resolve within the job, and `ssh` reaches them from the lead.",
  );

/** What is wrong with `network.hostNames` for this many pods, if anything. CEL cannot expand a list, so only the CLI and the operator check this. */
export function hostNamesProblem(given: string[], size: number): string | undefined {
  let lists: string[][];
  try {
    lists = given.map(expandHosts);
  } catch (error) {
    if (error instanceof UsageError) return "has a range that is not like [0-3]";
    throw error;
  }
  const names = lists.flat();
  const bad = names.find((name) => !dnsLabel.test(name) || name.length > 63);
  if (bad) return `has ${bad}, but a host name is at most 63 lower-case letters, digits and inner dashes`;
  if (lists[0]?.length !== size || lists.some(({ length }) => length > size))
    return `must have a name for each of the ${size} pods in its first list, and no more in any other`;
  return new Set(names).size < names.length ? "has a name twice" : undefined;
}
