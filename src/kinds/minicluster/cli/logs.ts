import { pipeline } from "node:stream/promises";
import type { Client } from "../../../kube/client.ts";
import { openLog } from "../../../kube/logs.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import { watchUntil } from "../../../terminal/progress.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { describeStatus, type LogFlags } from "../../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster } from "../api/minicluster.ts";
import { isFinal } from "../api/status.ts";
import { mainContainerStatus } from "../controller/status/ranks.ts";
import { leadOutput } from "./output.ts";
import { findRank } from "./ranks.ts";

/** Streams the work's output from each lead pod in turn, and waits for as long as the first takes to start. */
async function followWork(client: Client, cluster: StoredMiniCluster): Promise<void> {
  const signal = interruptSignal();
  const output = leadOutput(client, cluster, { signal, write: (line) => process.stdout.write(line) });
  let lastPrinted: string | undefined;
  const onChange = (latest: StoredMiniCluster): void => {
    output.update(latest);
    if (!latest.status?.attempts && describeStatus(latest) !== lastPrinted)
      printStderr(`${latest.metadata.name}: ${describeStatus(latest)}`);
    lastPrinted = describeStatus(latest);
  };
  const last = await watchUntil(client, miniClusters, cluster, { signal, onChange });
  process.exitCode = (await output.finish(last)) ? 0 : 1;
  if (signal.aborted) process.exitCode = signal.reason as number;
  else if (!isFinal(last.status?.phase))
    throw new Error(`${cluster.metadata.name} was deleted before it ended`);
}

/** Prints one container's log for `muster logs`. With `--follow` alone, it follows the work across lead pods. */
export async function logs(client: Client, cluster: StoredMiniCluster, flags: LogFlags): Promise<void> {
  const { rank, container, follow, tail } = flags;
  if (follow && [rank, container, tail].every((flag) => flag === undefined))
    return followWork(client, cluster);
  const { pod, state, detail } = await findRank(client, cluster, rank ?? 0);
  const { running, terminated } = mainContainerStatus(pod)?.state ?? {};
  if (!container && !running && !terminated)
    throw new Error(`rank ${rank ?? 0} has no log: ${detail ?? state}`);
  const log = await openLog(client, pod, {
    container: container ?? cluster.metadata.name,
    follow,
    tailLines: tail,
  });
  await pipeline(log, process.stdout, { end: false });
}
