import type { Client } from "../kube/client.ts";
import { InputError } from "../terminal/errors.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { print, printStderr } from "../terminal/terminal.ts";
import { addressOf } from "../terminal/view.ts";
import { awaitGone } from "./await-gone.ts";
import { connect } from "./connection.ts";
import { type BulkFlags, deleteMatching } from "./delete/matching.ts";
import { hasResultsSoFar } from "./delete/safeguards.ts";
import { entriesOf } from "./listing/entries.ts";
import { drawTable } from "./listing/table.ts";
import type { Workload } from "./run/follow-all.ts";
import { findTarget } from "./target.ts";

/**
 * Deletes a piece of work, and waits until its tasks have stopped, so that they never run beside those of later work
 * with the same name. Resolves with false if `signal` ends that wait.
 */
export async function deleteWork(client: Client, workload: Workload, signal: AbortSignal): Promise<boolean> {
  const { view, object } = workload;
  if (hasResultsSoFar(workload))
    printStderr(`${object.metadata.name}: warning: its results have not been fetched, and go with it`);
  await client.delete(view.resource, object);
  printStderr(`${addressOf(view.resource, object)} deleted`);
  return awaitGone(client, view, object, signal);
}

type Flags = ConnectionFlags & BulkFlags & { job?: string };

/** It throws unless the work is chosen in exactly one way. */
function choosesByFilter(targets: string[], flags: Flags): boolean {
  const hasFilter = (flags.ended ?? flags.failed ?? flags.olderThan ?? flags.selector) !== undefined;
  if (hasFilter && (targets.length > 0 || flags.job))
    throw new InputError("give names or filters, and not both");
  if (!hasFilter && targets.length === 0)
    throw new InputError("name the work to delete, or choose it with --ended, --failed, --older-than or -l");
  return hasFilter;
}

export async function remove(targets: string[], flags: Flags): Promise<void> {
  const hasFilter = choosesByFilter(targets, flags);
  const { client, namespace } = connect(flags);
  if (hasFilter) return deleteMatching(client, namespace, flags);
  const found = await Promise.all(targets.map((target) => findTarget(client, namespace, target)));
  if (flags.job) {
    const [{ kind, object }] = found as [Workload];
    if (found.length > 1 || !kind.commands?.cancelJob) throw new InputError("--job needs one MiniCluster");
    await kind.commands.cancelJob(client, object, flags.job);
    return printStderr(`job ${flags.job} cancelled`);
  }
  const signal = interruptSignal();
  for (const { kind, object } of flags.force ? [] : found)
    await kind.commands?.refuseToDiscard?.(client, object, signal);
  if (flags.dryRun) {
    const entries = entriesOf(found);
    return print(drawTable(entries, entries, { isUnfolded: true, now: Date.now() }));
  }
  const stop = flags.detach ? AbortSignal.abort() : signal;
  await Promise.all(found.map((workload) => deleteWork(client, workload, stop)));
  if (signal.aborted) process.exitCode = signal.reason as number;
}
