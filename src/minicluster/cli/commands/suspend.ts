import type { Target } from "../../../commands.ts";
import { pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import { InputError } from "../../../terminal/errors.ts";
import { followProgress } from "../../../terminal/progress.ts";
import { findStandardInput, type StandardInput } from "../../../terminal/standard-input.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { type FollowOptions, hasFinished, type TransferFlags } from "../../../terminal/view.ts";
import { findUpload } from "../../../transfer/pack.ts";
import { hasLastingWorkingDir } from "../../api/lasting-volumes.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { worksOnClaim } from "../../api/workspace.ts";
import { planFor } from "../../plan/plan.ts";
import { Transfers } from "../files/transfers.ts";
import { refuseToRemovePods } from "../files/waiting.ts";
import { isRunning } from "../pod-agent.ts";
import { listRanks } from "../ranks.ts";
import { findSavedLog } from "../saved-log.ts";

/** A MiniCluster's part in `suspend` and `resume`: an upload and standard input are lost with the pods, and must be sent again. */

/** Whether the work has an upload that only its pods hold. */
function needsUploadAgain(cluster: StoredMiniCluster): boolean {
  const { spec, main, workspace } = planFor({ ...cluster, status: undefined, spec: storedSpecOf(cluster) });
  return !!spec.transfer?.upload && !hasLastingWorkingDir(spec, main) && !workspace?.isRequired;
}

export async function beforeSuspend(client: Client, cluster: StoredMiniCluster): Promise<void> {
  await refuseToRemovePods(client, cluster, new AbortController().signal);
  const { metadata, status } = cluster;
  const spec = storedSpecOf(cluster);
  if (status?.phase === "Running" && spec.transfer?.download && !status.workspace && !worksOnClaim(spec))
    printStderr(`${metadata.name}: warning: its results have not been fetched, and go with its pods`);
}

export function afterSuspend(cluster: StoredMiniCluster): void {
  if (needsUploadAgain(cluster))
    printStderr("muster: its files go with its pods, so `muster resume` will need --upload");
  if (storedSpecOf(cluster).stdin === "file")
    printStderr("muster: its standard input goes with its pods, so `muster resume` will need that again");
}

/** The controller saves the lead's log when the lead has stopped. One on a lost node may never stop. */
export async function untilStopped(
  client: Client,
  cluster: StoredMiniCluster,
  stop: AbortSignal,
): Promise<void> {
  const lead = (await listRanks(client, cluster)).find(({ index, pod }) => index === 0 && isRunning(pod));
  if (!lead || lead.state === "NodeLost") return;
  printStderr("muster: waiting for the tasks to stop, to save their log");
  const seconds = (lead.pod.spec?.terminationGracePeriodSeconds ?? 30) + 10;
  const signal = AbortSignal.any([stop, AbortSignal.timeout(seconds * 1000)]);
  for (; !signal.aborted; await pause(500, signal)) {
    const saved = await findSavedLog(client, cluster);
    if (saved?.pod === lead.pod.metadata.name && saved.isComplete) return;
  }
}

/** Shows the progress until a lead has the upload. */
async function followUpload(
  cluster: StoredMiniCluster,
  flags: TransferFlags,
  options: FollowOptions,
): Promise<StoredMiniCluster> {
  const transfers = new Transfers(options.client, cluster, flags, options.signal);
  const uploaded = new AbortController();
  void transfers.uploaded.then(() => uploaded.abort());
  const signal = AbortSignal.any([options.signal, transfers.stuck, uploaded.signal]);
  const last = await followProgress(miniClusters, cluster, { ...options, signal }, { isDone: hasFinished });
  if (!(await transfers.finish(last)) || hasFinished(last)) options.onTransferFailure();
  return last;
}

/** The standard input to send again. Work that gets none fails only if it reads its input. */
async function findInputAgain(
  cluster: StoredMiniCluster,
  flags: TransferFlags,
): Promise<StandardInput | undefined> {
  const { stdin } = storedSpecOf(cluster);
  const { name } = cluster.metadata;
  if (stdin === "stream")
    printStderr(
      `muster: warning: the pipe that ${name} read cannot be sent again, so it fails if it waits for input`,
    );
  if (stdin !== "file" || flags.stdin === false) return undefined;
  const input = await findStandardInput();
  if (input?.kind === "file") return input;
  if (cluster.status?.phase !== "Suspended") return undefined;
  throw new InputError(
    `the standard input of ${name} went with its pods; give it again with \`muster resume ${name} <FILE\`, or add --no-stdin if the work does not read it`,
  );
}

/** Resumes a MiniCluster with its upload and its standard input. Resolves with false if there is neither to send. */
export async function resume(target: Target<StoredMiniCluster>, flags: TransferFlags): Promise<boolean> {
  const cluster = target.object;
  const { upload, overwrite, script } = flags;
  if (script) return false;
  if (!upload && needsUploadAgain(cluster) && cluster.status?.phase === "Suspended")
    throw new InputError(
      `the files of ${cluster.metadata.name} went with its pods; name them again with --upload`,
    );
  if (upload && !storedSpecOf(cluster).transfer?.upload) return false;
  const input = await findInputAgain(cluster, flags);
  if (!upload && !input) return false;
  if (upload) await findUpload(upload);
  await target.edit({ suspend: false }, "resumed", (edited, options) =>
    followUpload(edited, { upload, overwrite, input }, options),
  );
  return true;
}
