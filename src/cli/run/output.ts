import type { StoredMiniCluster } from "../../api/minicluster/kind.ts";
import { annotations, labels } from "../../api/minicluster/names.ts";
import { isFinal } from "../../api/minicluster/status.ts";
import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus, messageOf } from "../../kube/errors.ts";
import { readLog } from "../../kube/logs.ts";
import type { Pod } from "../../kube/objects.ts";
import { pods } from "../../kube/resources.ts";
import { watch } from "../../kube/watch.ts";
import { mainStatus } from "../../minicluster/status/ranks.ts";
import { listRanks, ranksIn } from "../target.ts";
import { tell } from "../terminal.ts";

export interface Sink {
  signal: AbortSignal;
  write: (line: string) => void;
}

/**
 * Copies one container's log to its end, and resumes after a cut. Lines are counted, since the API can
 * resume only from a whole second.
 */
async function copyLog(client: Client, pod: Pod, container: string, { signal, write }: Sink): Promise<void> {
  let copied = 0;
  const copyNewLines = async (follow: boolean): Promise<void> => {
    let line = 0;
    for await (const text of readLog(client, pod, { container, follow, signal })) {
      if (++line > copied) write(text);
      copied = Math.max(copied, line);
    }
  };
  for (
    let failures = 0, hasEnded = false;
    !signal.aborted;
    await pause(hasEnded ? 0 : 250 * (failures + 1), signal)
  ) {
    try {
      await copyNewLines(!hasEnded);
      if (hasEnded) return;
      // A followed log can close before its last lines, so it is read once more.
      const now = await client.get(pods, pod.metadata);
      if (now?.metadata.uid !== pod.metadata.uid || !now) return;
      hasEnded = !mainStatus(now)?.state?.running;
      failures = 0;
    } catch (error) {
      if (signal.aborted || hasStatus(error, 400, 404)) return;
      if (hasStatus(error, 403) || ++failures > 20)
        return tell(`muster: the log of ${pod.metadata.name} cannot be read: ${messageOf(error)}`);
    }
  }
}

export interface LeadOutput {
  update: (cluster: StoredMiniCluster) => void;
  /** Resolves when all the output of a MiniCluster that has ended is written. */
  finish: (cluster: StoredMiniCluster) => Promise<void>;
}

/** Streams the log of each lead pod in turn. */
export function leadOutput(client: Client, initial: StoredMiniCluster, sink: Sink): LeadOutput {
  const { namespace, name } = initial.metadata;
  const stop = new AbortController();
  const signal = AbortSignal.any([sink.signal, stop.signal]);
  const known = new Map<string, Pod>();
  const started = new Set<string>();
  let cluster = initial;
  let copying = Promise.resolve();
  const consider = (candidates: Pod[]): void => {
    for (const pod of candidates) known.set(pod.metadata.name, pod);
    for (const { pod, index } of ranksIn(cluster, [...known.values()])) {
      const state = mainStatus(pod)?.state;
      if (
        index !== 0 ||
        started.has(pod.metadata.name) ||
        !(state?.running ?? state?.terminated?.containerID)
      )
        continue;
      started.add(pod.metadata.name);
      copying = copying.then(() => copyLog(client, pod, name, { ...sink, signal }));
    }
  };
  const follow = async (): Promise<void> => {
    const labelSelector = `${labels.cluster}=${name},${annotations.completionIndex}=0`;
    for await (const event of watch(client, pods, { namespace, labelSelector, signal })) {
      if (event.type !== "failed") consider(event.type === "listed" ? event.objects : [event.object]);
    }
  };
  void follow();
  const update = (next: StoredMiniCluster): void => {
    cluster = next;
    consider([]);
  };
  return {
    update,
    finish: async (last) => {
      update(last);
      if (isFinal(last.status?.phase) && !signal.aborted) {
        consider((await listRanks(client, last)).map(({ pod }) => pod));
        await copying;
      }
      stop.abort();
    },
  };
}

/** The end of the log of a worker that failed the cluster. */
export async function showCulprit(client: Client, cluster: StoredMiniCluster): Promise<void> {
  const culprit = (await listRanks(client, cluster)).find(
    ({ state, index }) => state === "Failed" && index > 0,
  );
  if (!culprit || !mainStatus(culprit.pod)?.state?.terminated) return;
  const lines: string[] = [];
  try {
    for await (const line of readLog(client, culprit.pod, {
      container: cluster.metadata.name,
      tailLines: 20,
    }))
      lines.push(line);
  } catch (error) {
    if (!hasStatus(error, 400, 403, 404)) throw error;
  }
  if (lines.length > 0) tell(`The log of rank ${culprit.index} ends:\n${lines.join("").trimEnd()}`);
}
