import type { Client } from "../../../kube/client.ts";
import { InputError } from "../../../terminal/errors.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import { printTail } from "../../../terminal/last-lines.ts";
import { Printer } from "../../../terminal/printer.ts";
import type { LogFlags } from "../../../terminal/view.ts";
import type { StoredMiniCluster } from "../../api/minicluster.ts";
import { openJobQueue } from "./open.ts";

/** Prints the output of one job of a standing cluster, for `muster logs --job`. */
export async function jobLogs(
  client: Client,
  cluster: StoredMiniCluster,
  id: string,
  flags: LogFlags,
): Promise<void> {
  if (flags.rank !== undefined || flags.container || (flags.follow && flags.tail !== undefined))
    throw new InputError("--job cannot be used with --rank or --container, or with both -f and --tail");
  const queue = await openJobQueue(client, cluster);
  const signal = interruptSignal();
  await printTail(flags.tail, async (output) => {
    const printer = new Printer({ streams: { 1: output, 2: process.stderr } });
    await queue.read(id, { ...flags, isMerged: true, printer, signal });
    await printer.flush();
  });
  if (signal.aborted) process.exitCode = signal.reason as number;
}
