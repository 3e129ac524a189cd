import type { Target } from "../../../commands.ts";
import { InputError } from "../../../terminal/errors.ts";
import { followProgress } from "../../../terminal/progress.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { type FollowOptions, hasFinished, type TransferFlags } from "../../../terminal/view.ts";
import { hasLastingWorkingDir } from "../../api/lasting-volumes.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { planFor } from "../../plan/plan.ts";
import { findUpload } from "../files/pack.ts";
import { Transfers } from "../files/transfers.ts";

/** A MiniCluster's part in `suspend` and `resume`: an upload is lost with the pods, and must be sent again. */

/** Whether the work has an upload that only its pods hold. */
function needsUploadAgain(cluster: StoredMiniCluster): boolean {
  const { spec, main } = planFor({ ...cluster, status: undefined, spec: storedSpecOf(cluster) });
  return !!spec.transfer?.upload && !hasLastingWorkingDir(spec, main);
}

export function afterSuspend(cluster: StoredMiniCluster): void {
  if (needsUploadAgain(cluster))
    printStderr("muster: its files go with its pods, so `muster resume` will need --upload");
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

/** Resumes a MiniCluster with its upload. Resolves with false if it takes no upload, or if the flags name none. */
export async function resume(
  target: Target<StoredMiniCluster>,
  { upload, overwrite }: TransferFlags,
): Promise<boolean> {
  const cluster = target.object;
  if (!upload && needsUploadAgain(cluster) && cluster.status?.phase === "Suspended")
    throw new InputError(
      `the files of ${cluster.metadata.name} went with its pods; name them again with --upload`,
    );
  if (!upload || !storedSpecOf(cluster).transfer?.upload) return false;
  await findUpload(upload);
  await target.edit({ suspend: false }, "resumed", (edited, options) =>
    followUpload(edited, { upload, overwrite }, options),
  );
  return true;
}
