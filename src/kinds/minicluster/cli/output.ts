import { text } from "node:stream/consumers";
import type { Client } from "../../../kube/client.ts";
import { hasStatus, messageOf } from "../../../kube/errors.ts";
import { openLog } from "../../../kube/logs.ts";
import type { Pod } from "../../../kube/objects.ts";
import { pods } from "../../../kube/resources.ts";
import { watch } from "../../../kube/watch.ts";
import { copyLog, type Sink } from "../../../terminal/copy-log.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { annotations, labels } from "../api/names.ts";
import { isFinal } from "../api/status.ts";
import { mainContainerStatus } from "../controller/status/ranks.ts";
import { listRanks, ranksIn } from "./ranks.ts";

export interface LeadOutput {
  /** Passes on the latest state of the MiniCluster, whose status says which Job's pods to read. */
  update: (cluster: StoredMiniCluster) => void;
  /** Waits for the rest of the output of a MiniCluster that has ended. Resolves with whether the output is complete. */
  finish: (cluster: StoredMiniCluster) => Promise<boolean>;
}

/** Streams the log of each lead pod in turn. */
export function leadOutput(client: Client, initial: StoredMiniCluster, sink: Sink): LeadOutput {
  const { namespace, name } = initial.metadata;
  const stop = new AbortController();
  const signal = AbortSignal.any([sink.signal, stop.signal]);
  const known = new Map<string, Pod>();
  const started = new Set<string>();
  let cluster = initial;
  let copying = Promise.resolve(true);
  const copyNewLeads = (candidates: Pod[]): void => {
    for (const pod of candidates) known.set(pod.metadata.name, pod);
    for (const { pod, index } of ranksIn(cluster, [...known.values()])) {
      const state = mainContainerStatus(pod)?.state;
      const hasRun =
        state?.running ?? (state?.terminated?.containerID && state.terminated.reason !== "StartError");
      if (index !== 0 || started.has(pod.metadata.name) || !hasRun) continue;
      started.add(pod.metadata.name);
      copying = copying.then(() => copyLog(client, pod, name, { ...sink, signal }));
    }
  };
  const follow = async (): Promise<void> => {
    const labelSelector = `${labels.cluster}=${name},${annotations.completionIndex}=0`;
    for await (const event of watch(client, pods, { namespace, labelSelector, signal })) {
      if (event.type !== "failed") copyNewLeads(event.type === "listed" ? event.objects : [event.object]);
    }
  };
  void follow();
  const update = (next: StoredMiniCluster): void => {
    cluster = next;
    copyNewLeads([]);
  };
  /** Lists the pods once more, because the watch on them may be behind the MiniCluster's status. */
  const catchUp = (last: StoredMiniCluster): Promise<void> =>
    listRanks(client, last).then(
      (ranks) => copyNewLeads(ranks.map(({ pod }) => pod)),
      (error: unknown) => printStderr(`muster: the pods cannot be listed: ${messageOf(error)}`),
    );
  return {
    update,
    finish: async (last) => {
      update(last);
      const hasEnded = isFinal(last.status?.phase);
      if (hasEnded) await catchUp(last);
      const isMissing = started.size === 0 && !!last.status?.attempts;
      if (hasEnded && isMissing) printStderr(`muster: the lead of ${name} is gone, and its log with it`);
      const isWhole = hasEnded && (await copying) && !isMissing;
      stop.abort();
      return isWhole;
    },
  };
}

/**
 * Prints the end of the log of a worker that failed the cluster. It prints nothing if that pod or its log is gone,
 * since status already gives the cause.
 */
export async function showFailedWorkerLog(client: Client, cluster: StoredMiniCluster): Promise<void> {
  try {
    const failedRank = (await listRanks(client, cluster)).find(
      ({ state, index }) => state === "Failed" && index > 0,
    );
    const log =
      failedRank &&
      (await text(
        await openLog(client, failedRank.pod, { container: cluster.metadata.name, tailLines: 20 }),
      ));
    if (log) printStderr(`The log of rank ${failedRank.index} ends:\n${log.trimEnd()}`);
  } catch (error) {
    if (!hasStatus(error, 400, 404))
      printStderr(`muster: the log of the rank that failed cannot be read: ${messageOf(error)}`);
  }
}
