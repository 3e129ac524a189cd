import { InvalidArgumentError } from "commander";
import type { Client } from "../../../../kube/client.ts";
import { ignoring } from "../../../../kube/errors.ts";
import { objectName } from "../../../../schema/fields.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { runResources } from "../../../../workspace/api/names.ts";
import type { Predecessor } from "../../../api/after.ts";

/** Slurm's words are taken too. */
const outcomes: Record<string, Predecessor["outcome"]> = {
  ok: "Succeeded",
  afterok: "Succeeded",
  failed: "Failed",
  notok: "Failed",
  afternotok: "Failed",
  any: "Any",
  afterany: "Any",
};

/** Reads `--after [OUTCOME:]NAME[,NAME...]`. */
export function predecessors(text: string, earlier: Predecessor[] = []): Predecessor[] {
  const [word = "", ...rest] = text.split(":");
  const outcome = rest.length > 0 && Object.hasOwn(outcomes, word) ? outcomes[word] : undefined;
  const found = (outcome ? rest.join() : text).split(",").map((address): Predecessor => {
    const [, kind, name = ""] = /^(?:(minicluster|scenario)\/)?(.*)$/s.exec(address)!;
    if (!objectName.test(name))
      throw new InvalidArgumentError("It must be a job's name, which may follow ok:, failed: or any:.");
    return { name, kind: kind ? (kind === "scenario" ? "Scenario" : "MiniCluster") : undefined, outcome };
  });
  return [...earlier, ...found];
}

/** Ties each predecessor to the work that has its name now, so that a later job of that name does not count. */
export function findPredecessors(
  client: Client,
  namespace: string,
  all: Predecessor[],
): Promise<Predecessor[]> {
  const find = async (predecessor: Predecessor): Promise<Predecessor> => {
    const { name } = predecessor;
    for (const kind of predecessor.kind ? [predecessor.kind] : (["MiniCluster", "Scenario"] as const)) {
      const found = await client
        .get(runResources[kind], { namespace, name }, { metadataOnly: true })
        .catch(ignoring(403));
      if (found) return { ...predecessor, kind, uid: found.metadata.uid };
    }
    throw new InputError(`--after: there is no job or sweep ${name} in the namespace ${namespace}`);
  };
  return Promise.all(all.map(find));
}
