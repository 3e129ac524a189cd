import type { Client } from "../kube/client.ts";
import { hasStatus } from "../kube/errors.ts";
import { hasLastingWorkingDir } from "../minicluster/api/lasting-volumes.ts";
import { type StoredMiniCluster, storedSpecOf } from "../minicluster/api/minicluster.ts";
import { findUpload } from "../minicluster/cli/files/pack.ts";
import { Transfers } from "../minicluster/cli/files/transfers.ts";
import { planFor } from "../minicluster/controller/plan.ts";
import { miniCluster } from "../minicluster/index.ts";
import { InputError } from "../terminal/errors.ts";
import { interruptSignal } from "../terminal/interrupt.ts";
import { followProgress } from "../terminal/progress.ts";
import { printStderr } from "../terminal/terminal.ts";
import { addressOf, describeStatus, hasFinished, isObserved, type Stored } from "../terminal/view.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { warnOfLoss } from "./delete.ts";
import { followAll, type Workload } from "./run/follow-all.ts";
import { findTarget } from "./target.ts";

/** The commands that edit work which has not ended. With no operator active, each carries out its own edit. */

type Flags = ConnectionFlags & { upload?: string[]; overwrite?: boolean };

async function edit(client: Client, workload: Workload, spec: object, done: string): Promise<Workload> {
  const { view, object } = workload;
  if (hasFinished(object) && !view.hasRuns?.(object))
    throw new Error(`${object.metadata.name} has ended (${describeStatus(object)})`);
  const edited = await client
    .patch(view.resource, object.metadata, { metadata: { uid: object.metadata.uid }, spec })
    .catch((cause: Error) =>
      Promise.reject(hasStatus(cause, 422) ? new InputError(cause.message, { cause }) : cause),
    );
  printStderr(`${addressOf(view.resource, object)} ${done}`);
  return { ...workload, object: edited };
}

/** Shows the progress until a controller has applied the edit, and a lead has the upload if there is one. */
async function awaitEdit(client: Client, workload: Workload, { upload, overwrite }: Flags): Promise<void> {
  const { view, object } = workload;
  const isApplied = (latest: Stored): boolean =>
    hasFinished(latest) ||
    (!upload && !!latest.status?.phase && latest.status.reason !== "Resizing" && isObserved(latest));
  const follow: Workload["follow"] = async (options) => {
    if (!upload) return followProgress(view.resource, object, options, { isDone: isApplied });
    const transfers = new Transfers(
      client,
      object as StoredMiniCluster,
      { upload, overwrite },
      options.signal,
    );
    const uploaded = new AbortController();
    void transfers.uploaded.then(() => uploaded.abort());
    const signal = AbortSignal.any([options.signal, transfers.stuck, uploaded.signal]);
    const last = await followProgress(view.resource, object, { ...options, signal }, { isDone: isApplied });
    if (!(await transfers.finish(last as StoredMiniCluster)) || hasFinished(last))
      options.onTransferFailure();
    return last;
  };
  const signal = interruptSignal();
  const { transferExitCode } = await followAll(client, [{ ...workload, follow }], {}, signal);
  process.exitCode = signal.aborted ? (signal.reason as number) : transferExitCode;
}

async function findSuspendable(
  target: string,
  flags: Flags,
): Promise<{ client: Client; workload: Workload }> {
  const { client, namespace } = connect(flags);
  const workload = await findTarget(client, namespace, target);
  if (!workload.view.canSuspend) throw new InputError(`a ${workload.view.resource.kind} cannot be suspended`);
  return { client, workload };
}

/** Whether the work has an upload that only its pods hold. */
function needsUploadAgain({ kind, object }: Workload): boolean {
  if (kind !== miniCluster) return false;
  const { spec, main } = planFor({
    ...object,
    status: undefined,
    spec: storedSpecOf(object as StoredMiniCluster),
  });
  return !!spec.transfer?.upload && !hasLastingWorkingDir(spec, main);
}

export async function suspend(target: string, flags: Flags): Promise<void> {
  const { client, workload } = await findSuspendable(target, flags);
  await workload.view.refuseToDiscard?.(client, workload.object, new AbortController().signal);
  warnOfLoss(workload.view, workload.object);
  const edited = await edit(client, workload, { suspend: true }, "suspended");
  if (needsUploadAgain(workload))
    printStderr("muster: its files go with its pods, so `muster resume` will need --upload");
  await awaitEdit(client, edited, {});
}

/** Has failed work go on from where it stopped, and follows it as `run` does. */
async function resumeFailed(client: Client, workload: Workload): Promise<void> {
  const { view, object } = workload;
  const edited = await client.patch(view.resource, object.metadata, {
    ...view.resumePatch?.(),
    spec: { suspend: null },
  });
  printStderr(`${addressOf(view.resource, object)} resumed`);
  const signal = interruptSignal();
  const follow: Workload["follow"] = (options) => view.follow(edited, options);
  const [last] = (await followAll(client, [{ ...workload, object: edited, follow }], {}, signal)).workloads;
  process.exitCode = signal.aborted
    ? (signal.reason as number)
    : hasFinished(last!.object)
      ? view.exitCode(last!.object)
      : 1;
}

export async function resume(target: string, flags: Flags): Promise<void> {
  const { client, workload } = await findSuspendable(target, flags);
  const { kind, object, view } = workload;
  if (view.resumePatch && object.status?.phase === "Failed" && !flags.upload)
    return resumeFailed(client, workload);
  if (!flags.upload && needsUploadAgain(workload) && object.status?.phase === "Suspended")
    throw new InputError(
      `the files of ${object.metadata.name} went with its pods; name them again with --upload`,
    );
  if (flags.upload && !(kind === miniCluster && storedSpecOf(object as StoredMiniCluster).transfer?.upload))
    throw new InputError(
      `${object.metadata.name} was started without --upload; use \`muster cp\` once it runs`,
    );
  if (flags.upload) await findUpload(flags.upload);
  await awaitEdit(client, await edit(client, workload, { suspend: false }, "resumed"), flags);
}

export async function scale(
  target: string,
  count: number | undefined,
  flags: Flags & { replicas?: number },
): Promise<void> {
  const size = count ?? flags.replicas;
  if (size === undefined) throw new InputError("give the number of pods, as in `muster scale NAME 4`");
  const { client, namespace } = connect(flags);
  const workload = await findTarget(client, namespace, target, [miniCluster]);
  const cluster = workload.object as StoredMiniCluster;
  const { runtime, spec } = planFor({ ...cluster, spec: storedSpecOf(cluster) });
  if (!runtime.honours.includes("resize"))
    throw new InputError(`with runtime: ${spec.runtime} the size cannot change; run it again with --replace`);
  const [least, most] = [spec.minSize || 1, cluster.status?.maximumSize || spec.maxSize || size];
  if (size < least || size > most)
    throw new InputError(
      `${cluster.metadata.name} can have ${least} to ${most} pods, by its minSize and maxSize`,
    );
  await awaitEdit(client, await edit(client, workload, { size }, "scaled"), {});
}
