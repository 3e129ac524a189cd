import { text } from "node:stream/consumers";
import type { Client } from "../../kube/client.ts";
import { hasStatus, messageOf } from "../../kube/errors.ts";
import { logLines } from "../../kube/logs.ts";
import { printStderr } from "../../terminal/terminal.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { listRanks } from "./ranks.ts";

/**
 * Prints the end of the log of a worker that failed the cluster. It prints nothing if that pod or its log is gone,
 * since status already gives the cause.
 */
async function showFailedWorkerLog(client: Client, cluster: StoredMiniCluster): Promise<void> {
  try {
    const { heldUntil, failure, exitCode } = cluster.status ?? {};
    // A worker that has failed before the work has ended runs on while it is held.
    const heldPod = heldUntil && exitCode === undefined ? failure?.pod : undefined;
    const failedRank = (await listRanks(client, cluster)).find(
      ({ state, index, pod }) => (state === "Failed" || pod.metadata.name === heldPod) && index > 0,
    );
    const log =
      failedRank &&
      (await text(logLines(client, failedRank.pod, { container: cluster.metadata.name, tailLines: 20 })));
    if (log) printStderr(`The log of rank ${failedRank.index} ends:\n${log.trimEnd()}`);
  } catch (error) {
    if (!hasStatus(error, 400, 404))
      printStderr(`muster: the log of the rank that failed cannot be read: ${messageOf(error)}`);
  }
}

/** Prints the last lines of the task or worker that failed, unless the output has just ended with them. */
export async function showFailure(
  client: Client,
  cluster: StoredMiniCluster,
  wasJustPrinted: (lines: string) => boolean,
): Promise<void> {
  const { task, pod, output = "" } = cluster.status?.failure ?? {};
  if (!output.trim()) return showFailedWorkerLog(client, cluster);
  if (wasJustPrinted(output)) return;
  const subject = task === undefined ? (pod ?? "the pod that failed") : `task ${task}`;
  printStderr(`The output of ${subject} ends:\n${output.trimEnd()}`);
}
