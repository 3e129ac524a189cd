import type { Client } from "../kube/client.ts";
import { InputError } from "../terminal/errors.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { printStderr } from "../terminal/terminal.ts";
import { addressOf } from "../terminal/view.ts";
import { awaitGone } from "./await-gone.ts";
import { connect } from "./connection.ts";
import type { Workload } from "./run/follow-all.ts";
import { findTarget } from "./target.ts";

/** Warns, before work that runs is deleted, if its results so far are lost with it. */
function warnOfLoss({ kind, object }: Workload): void {
  if (["Running", "Suspended"].includes(object.status?.phase ?? "") && kind.commands?.keepsResults?.(object))
    printStderr(`${object.metadata.name}: warning: its results have not been fetched, and go with it`);
}

/**
 * Deletes a piece of work, and waits until its tasks have stopped, so that they never run beside those of later work
 * with the same name. Resolves with false if `signal` ends that wait.
 */
export async function deleteWork(client: Client, workload: Workload, signal: AbortSignal): Promise<boolean> {
  const { view, object } = workload;
  warnOfLoss(workload);
  await client.delete(view.resource, object);
  printStderr(`${addressOf(view.resource, object)} deleted`);
  return awaitGone(client, view, object, signal);
}

export async function remove(
  targets: string[],
  flags: ConnectionFlags & { detach?: boolean; job?: string; force?: boolean },
): Promise<void> {
  const { client, namespace } = connect(flags);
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
  const stop = flags.detach ? AbortSignal.abort() : signal;
  await Promise.all(found.map((workload) => deleteWork(client, workload, stop)));
  if (signal.aborted) process.exitCode = signal.reason as number;
}
