import type { Services } from "../../../commands.ts";
import { pause } from "../../../kube/backoff.ts";
import { InputError } from "../../../terminal/errors.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import type { ConnectionFlags } from "../../../terminal/options.ts";
import { progressPrinter } from "../../../terminal/progress.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import type { TransferFlags } from "../../../terminal/view.ts";
import { miniClusters, storedSpecOf } from "../../api/minicluster.ts";
import { isFinal } from "../../api/status.ts";
import { Transfers } from "../files/transfers.ts";
import { watchStatus } from "../live-status.ts";
import { prepareFolder } from "./add-transfer.ts";

/** Waits for a MiniCluster's work to end, and downloads its results. It needs no operator. */
export async function fetch(
  services: Services,
  target: string,
  patterns: string[],
  flags: ConnectionFlags & TransferFlags,
): Promise<void> {
  const { client, object } = await services.find(miniClusters, target, flags);
  let cluster = object;
  const { name, namespace, uid } = cluster.metadata;
  if (!storedSpecOf(cluster).transfer?.download?.length)
    throw new InputError(
      `${name} was started without --download, so it keeps no results; \`muster cp\` works while it runs`,
    );
  await prepareFolder(flags.to);
  const signal = interruptSignal();
  const live = await watchStatus(client, { namespace, name, signal });
  const transfers = new Transfers(client, cluster, flags, signal);
  const done = new AbortController();
  void transfers.download(patterns).then(() => done.abort());
  const stop = AbortSignal.any([signal, done.signal]);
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
  const isWhole = await transfers.finish(live(cluster));
  const { phase, message } = live(cluster).status ?? {};
  if (transfers.failure) printStderr(`muster: the work failed; \`muster status ${name}\` says how`);
  else if (phase === "Failed") printStderr(`muster: ${name} has failed: ${message}`);
  process.exitCode = signal.aborted
    ? (signal.reason as number)
    : Number(!isWhole || !transfers.hasDownloaded);
}
