import type { Target } from "../../../commands.ts";
import { pause } from "../../../kube/backoff.ts";
import { InputError } from "../../../terminal/errors.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import { followProgress, progressPrinter } from "../../../terminal/progress.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import type { TransferFlags } from "../../../terminal/view.ts";
import { prepareFolder } from "../../../workspace/cli/flags.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { isFinal } from "../../api/status.ts";
import { untilResultsWait } from "../files/results.ts";
import { fetchStored } from "../files/stored.ts";
import { Transfers } from "../files/transfers.ts";
import { watchStatus } from "../live-status.ts";
import { isRunning } from "../pod-agent.ts";
import { listRanks } from "../ranks.ts";

function hasStarted({ status }: StoredMiniCluster): boolean {
  return !!status?.jobUID || isFinal(status?.phase);
}

function isSuspended(cluster: StoredMiniCluster): boolean {
  return !!storedSpecOf(cluster).suspend && !isFinal(cluster.status?.phase);
}

function hasFilesSoFar(cluster: StoredMiniCluster): boolean {
  return isSuspended(cluster) && !!storedSpecOf(cluster).transfer?.folder && !!cluster.status?.attempts;
}

function checkTarget(cluster: StoredMiniCluster): void {
  const { name } = cluster.metadata;
  const { transfer, workspace, slurm } = storedSpecOf(cluster);
  const keepsResults = transfer?.download?.length || (workspace ?? transfer?.folder);
  if (keepsResults && isSuspended(cluster) && !hasFilesSoFar(cluster))
    printStderr(`muster: ${name} is suspended, so this waits until \`muster resume ${name}\` has let it end`);
  if (keepsResults) return;
  throw new InputError(
    slurm
      ? `${name} works on a claim, and its files stay there; \`muster logs ${name}\` shows its output`
      : `${name} was started without --download, so it keeps no results; \`muster cp\` works while it runs`,
  );
}

/** Takes what a suspended job has made so far, once its pods have stored that. Slurm's users expect this after `scancel`. */
async function fetchSoFar(
  { client, object }: Target<StoredMiniCluster>,
  picked: string[],
  flags: TransferFlags,
): Promise<void> {
  const signal = interruptSignal();
  while (!signal.aborted && (await listRanks(client, object)).some(({ pod }) => isRunning(pod)))
    await pause(500, signal);
  printStderr(`muster: ${object.metadata.name} is suspended, so these are its files so far`);
  process.exitCode = Number(!(await fetchStored(client, object, { ...flags, picked }, signal))?.isWhole);
}

/** Resolves with whether it has dealt with results that waited in the pods. */
async function takeFromPods(
  { client, object }: Target<StoredMiniCluster>,
  transfers: Transfers,
  patterns: string[],
  signal: AbortSignal,
): Promise<boolean> {
  const isOver = await transfers.download(patterns);
  if (patterns.length > 0 || storedSpecOf(object).transfer?.download?.length) return isOver;
  // With no patterns, the pods wait only if a lasting workspace cannot take their files. All of those are then taken.
  await untilResultsWait(client, object, signal);
  return !signal.aborted && transfers.download(["."]);
}

/** Waits for a MiniCluster's work to end, and downloads its results. It needs no operator. */
export async function fetch(
  target: Target<StoredMiniCluster>,
  patterns: string[],
  flags: TransferFlags,
): Promise<void> {
  const { client } = target;
  let cluster = target.object;
  const { name, namespace, uid } = cluster.metadata;
  checkTarget(cluster);
  await prepareFolder(flags.to);
  if (hasFilesSoFar(cluster)) return fetchSoFar(target, patterns, flags);
  // Work that has no Job yet needs a controller to start.
  if (!hasStarted(cluster))
    await target.control(
      async (options) =>
        (cluster = await followProgress(miniClusters, cluster, options, { isDone: hasStarted })),
    );
  const signal = interruptSignal();
  const live = await watchStatus(client, { namespace, name, signal });
  const transfers = new Transfers(client, cluster, flags, signal);
  const done = new AbortController();
  const stop = AbortSignal.any([signal, done.signal]);
  takeFromPods({ ...target, object: cluster }, transfers, patterns, stop).then(
    (isOver) => isOver && done.abort(),
    () => undefined,
  );
  const show = progressPrinter(Date.now());
  for (let polls = 1; !isFinal(live(cluster).status?.phase) && !stop.aborted; polls++) {
    await pause(1000, stop);
    if (!stop.aborted && !transfers.isDownloading) show(live(cluster));
    // The pods show every ending but a deletion.
    const stored =
      polls % 5 === 0 ? await client.get(miniClusters, cluster.metadata).catch(() => cluster) : cluster;
    if (stored?.metadata.uid !== uid) throw new Error(`${name} was deleted, and its results with it`);
    cluster = stored!;
  }
  done.abort();
  const isWhole = await transfers.finish(live(cluster));
  const { phase, message } = live(cluster).status ?? {};
  if (transfers.failure) printStderr(`muster: the work failed; \`muster status ${name}\` says how`);
  else if (phase === "Failed") printStderr(`muster: ${name} has failed: ${message}`);
  process.exitCode = signal.aborted
    ? (signal.reason as number)
    : Number(!isWhole || !transfers.hasDownloaded);
}
