import type { Client } from "../../../../kube/client.ts";
import { ignoring } from "../../../../kube/errors.ts";
import { nodes } from "../../../../kube/resources.ts";
import { quantityValue } from "../../../../schema/fields.ts";
import type { Layout } from "./layout.ts";

/** Warns of a job whose CPUs the cluster's present nodes could not give it, even if they were empty. */
export async function capacityNotes(client: Client, { pods, cpus }: Layout): Promise<string[]> {
  if (pods * cpus === 1) return [];
  let [room, count] = [0, 0];
  try {
    for await (const { items } of client.pages(nodes, {})) {
      for (const { status } of items)
        room += Math.floor(quantityValue(status?.allocatable?.cpu ?? "0") / cpus);
      count += items.length;
      if (room >= pods) break;
    }
  } catch (error) {
    // Most users may not list the nodes. They hear of the problem from the job's status.
    return ignoring(403)(error) ?? [];
  }
  if (count === 0 || room >= pods) return [];
  return [
    `warning: the job reserves ${pods > 1 ? `${pods} times ` : ""}${cpus} CPU${cpus > 1 ? "s" : ""}, for which the present nodes are too small; with --oversubscribe it reserves none`,
  ];
}
