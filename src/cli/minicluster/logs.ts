import { pipeline } from "node:stream/promises";
import { miniClusters, type StoredMiniCluster } from "../../api/minicluster/kind.ts";
import { isFinal } from "../../api/minicluster/status.ts";
import type { Client } from "../../kube/client.ts";
import { openLog } from "../../kube/logs.ts";
import { mainStatus } from "../../minicluster/status/ranks.ts";
import { untilEnded } from "../progress.ts";
import { interruption, tell } from "../terminal.ts";
import { type LogFlags, standingOf } from "../workload.ts";
import { leadOutput } from "./output.ts";
import { findRank } from "./ranks.ts";

/** The work's output, from each lead in turn, however long the first is in coming. */
async function followWork(client: Client, cluster: StoredMiniCluster): Promise<void> {
  const signal = interruption();
  const output = leadOutput(client, cluster, { signal, write: (line) => process.stdout.write(line) });
  let said: string | undefined;
  const onChange = (seen: StoredMiniCluster): void => {
    output.update(seen);
    if (!seen.status?.attempts && standingOf(seen) !== said)
      tell(`${seen.metadata.name}: ${standingOf(seen)}`);
    said = standingOf(seen);
  };
  const last = await untilEnded(client, miniClusters, cluster, { signal, onChange });
  process.exitCode = (await output.finish(last)) ? 0 : 1;
  if (signal.aborted) process.exitCode = signal.reason as number;
  else if (!isFinal(last.status?.phase))
    throw new Error(`${cluster.metadata.name} was deleted before it ended`);
}

export async function logs(client: Client, cluster: StoredMiniCluster, flags: LogFlags): Promise<void> {
  const { rank, container, follow, tail } = flags;
  if (follow && [rank, container, tail].every((flag) => flag === undefined))
    return followWork(client, cluster);
  const { pod, state, detail } = await findRank(client, cluster, rank ?? 0);
  const { running, terminated } = mainStatus(pod)?.state ?? {};
  if (!container && !running && !terminated)
    throw new Error(`rank ${rank ?? 0} has no log: ${detail ?? state}`);
  const log = await openLog(client, pod, {
    container: container ?? cluster.metadata.name,
    follow,
    tailLines: tail,
  });
  await pipeline(log, process.stdout, { end: false });
}
