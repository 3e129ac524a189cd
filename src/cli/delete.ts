import type { Client } from "../kube/client.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { StoredMiniCluster } from "../minicluster/api/minicluster.ts";
import { FluxSession } from "../minicluster/cli/flux-jobs/session.ts";
import { InputError } from "../terminal/errors.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import { printStderr } from "../terminal/terminal.ts";
import { addressOf, type View } from "../terminal/view.ts";
import { awaitGone } from "./await-gone.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { findTarget } from "./target.ts";

export function warnOfLoss(view: View, object: KubeObject): void {
  const loss = view.describeLoss?.(object);
  if (loss) printStderr(`${object.metadata.name}: warning: ${loss}`);
}

/**
 * Deletes a piece of work, and waits until its tasks have stopped, so that they never run beside the next one's.
 * Resolves with false if `signal` ends that wait.
 */
export async function deleteWork(
  client: Client,
  view: View,
  object: KubeObject,
  signal: AbortSignal,
): Promise<boolean> {
  warnOfLoss(view, object);
  await client.delete(view.resource, object);
  printStderr(`${addressOf(view.resource, object)} deleted`);
  return awaitGone(client, view, object, signal);
}

export async function remove(
  targets: string[],
  flags: ConnectionFlags & { detach?: boolean; job?: string },
): Promise<void> {
  const { client, namespace } = connect(flags);
  const found = await Promise.all(targets.map((target) => findTarget(client, namespace, target)));
  if (flags.job) {
    const [{ view, object }] = found as [(typeof found)[number]];
    if (found.length > 1 || !view.hasRanks) throw new InputError("--job needs one MiniCluster");
    await (await FluxSession.open(client, object as StoredMiniCluster)).run([
      "flux",
      "cancel",
      "--",
      flags.job,
    ]);
    return printStderr(`job ${flags.job} cancelled`);
  }
  const signal = interruptSignal();
  const stop = flags.detach ? AbortSignal.abort() : signal;
  await Promise.all(found.map(({ view, object }) => deleteWork(client, view, object, stop)));
  if (signal.aborted) process.exitCode = signal.reason as number;
}
