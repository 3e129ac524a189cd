import { once } from "node:events";
import { readLog } from "../kube/logs.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { leadOutput } from "./run/output.ts";
import { untilEnded } from "./run/progress.ts";
import { findCluster, findRank } from "./target.ts";
import { interruption } from "./terminal.ts";

interface Flags extends ConnectionFlags {
  rank?: number;
  container?: string;
  follow?: boolean;
  tail?: number;
}

export async function logs(target: string, flags: Flags): Promise<void> {
  const { client, namespace } = connect(flags);
  const cluster = await findCluster(client, namespace, target);
  const { rank, container, follow, tail } = flags;
  if (follow && [rank, container, tail].every((flag) => flag === undefined)) {
    // The work's output, from each lead in turn, however long the first is in coming.
    const signal = interruption();
    const output = leadOutput(client, cluster, { signal, write: (line) => process.stdout.write(line) });
    return output.finish(await untilEnded(client, cluster, { signal, onChange: output.update }));
  }
  const { pod, state, detail } = await findRank(client, cluster, rank ?? 0);
  if (
    !container &&
    ["Scheduling", "Unschedulable", "StartingContainers", "ImagePullFailed", "ContainerBlocked"].includes(
      state,
    )
  ) {
    throw new Error(`rank ${rank ?? 0} has no log yet: ${detail ?? state}`);
  }
  for await (const line of readLog(client, pod, {
    container: container ?? cluster.metadata.name,
    follow,
    tailLines: tail,
  })) {
    if (!process.stdout.write(line)) await once(process.stdout, "drain");
  }
}
