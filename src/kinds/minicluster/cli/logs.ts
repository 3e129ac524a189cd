import { pipeline } from "node:stream/promises";
import type { Client } from "../../../kube/client.ts";
import { openLog } from "../../../kube/logs.ts";
import type { Pod } from "../../../kube/objects.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import { watchUntil } from "../../../terminal/progress.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { describeStatus, type LogFlags } from "../../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster } from "../api/minicluster.ts";
import { isFinal } from "../api/status.ts";
import { currentRanks, mainContainerStatus } from "../controller/status/ranks.ts";
import { describeRotation, type LineCount, reportedLines } from "./missing.ts";
import { WorkOutput } from "./output.ts";
import { findRank, hasRun, listRanks } from "./ranks.ts";
import { describeGaps, findSavedLog, linesOf } from "./saved-log.ts";
import { linesSoFar } from "./spool.ts";
import { countLines } from "./transcript.ts";

/** Streams the work's output from each lead pod in turn, and waits for as long as the first takes to start. */
async function followWork(client: Client, cluster: StoredMiniCluster): Promise<void> {
  const signal = interruptSignal();
  const output = new WorkOutput(client, cluster, { command: "logs", signal });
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

/** How many lines a lead has written. Ask before reading its log, which grows while the lead runs. */
async function linesWritten(client: Client, pod: Pod): Promise<LineCount> {
  if (!mainContainerStatus(pod)?.state?.running) return reportedLines(pod);
  return { lines: (await linesSoFar(client, pod)) ?? 0, isExact: false };
}

async function hasLeadLog(client: Client, cluster: StoredMiniCluster): Promise<boolean> {
  const lead = currentRanks(await listRanks(client, cluster)).find(({ index }) => index === 0);
  return !!lead && hasRun(lead.pod);
}

/** Prints what the operator saved of the last lead that was deleted. Resolves with whether there is such a log. */
async function printSavedLog(client: Client, cluster: StoredMiniCluster, tail?: number): Promise<boolean> {
  const saved = await findSavedLog(client, cluster);
  if (!saved) return false;
  const lines = linesOf(saved);
  const text = Buffer.concat(lines.slice(Math.max(0, lines.length - (tail ?? lines.length))));
  await pipeline([text], process.stdout, { end: false });
  printStderr(`muster: ${describeGaps(saved, tail) ?? `${saved.pod} was deleted; this is its saved log`}`);
  return true;
}

/** Prints one container's log for `muster logs`. With `--follow` alone, it follows the work across lead pods. */
export async function logs(client: Client, cluster: StoredMiniCluster, flags: LogFlags): Promise<void> {
  const { rank, container, follow, tail } = flags;
  if (follow && [rank, container, tail].every((flag) => flag === undefined))
    return followWork(client, cluster);
  const isOutput = !rank && (container ?? cluster.metadata.name) === cluster.metadata.name;
  if (isOutput && !(await hasLeadLog(client, cluster)) && (await printSavedLog(client, cluster, tail)))
    return;
  const { pod, state, detail } = await findRank(client, cluster, rank ?? 0);
  if (!container && !hasRun(pod)) throw new Error(`rank ${rank ?? 0} has no log: ${detail ?? state}`);
  const written = isOutput ? await linesWritten(client, pod) : { lines: 0, isExact: false };
  const log = await openLog(client, pod, {
    container: container ?? cluster.metadata.name,
    follow,
    tailLines: tail,
  });
  let read = 0;
  log.on("data", (data: Buffer) => (read += countLines(data)));
  await pipeline(log, process.stdout, { end: false });
  const rotation = read < (tail ?? Number.POSITIVE_INFINITY) && describeRotation(pod, written, read);
  if (rotation) printStderr(`muster: ${rotation}`);
}
