import { jobIdLabel, type Services, type Target } from "../../../../commands.ts";
import { isOwnedBy } from "../../../../controller/ownership.ts";
import { printStderr } from "../../../../terminal/terminal.ts";
import { hasFinished, type TransferFlags } from "../../../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster } from "../../../api/minicluster.ts";
import { showFailure } from "../../failure.ts";
import { showUsage } from "../../usage/describe.ts";
import { miniClusterView } from "../../view.ts";
import type { Job } from "./job.ts";

/** Carries out `--wait`. The exit code is the script's, and for an array the highest. */
export async function waitFor(
  services: Services,
  target: Target,
  { array }: Job,
  { download, where }: { download: TransferFlags | undefined; where: string },
): Promise<void> {
  const { client } = target;
  const last = await services.awaitResults(target, download);
  const id = last.metadata.labels?.[jobIdLabel];
  if (!hasFinished(last)) printStderr(`muster: job ${id} goes on; \`muster fetch ${id}\` waits for it again`);
  else if (!download)
    printStderr(`muster: the job's files are on its claim; \`muster logs ${id}\` shows its output`);
  if (!array) showUsage(last as StoredMiniCluster);
  if (!hasFinished(last) || last.status?.phase !== "Failed") return;
  const clusters = array
    ? (await client.list(miniClusters, { namespace: last.metadata.namespace })).filter((each) =>
        isOwnedBy(each, last),
      )
    : [last as StoredMiniCluster];
  const codes = clusters.map((cluster) => miniClusterView.exitCode(cluster));
  const highest = Math.max(1, ...codes);
  const worst = clusters[codes.indexOf(highest)];
  if (worst && array) printStderr(`muster: ${worst.metadata.name} has failed: ${worst.status?.message}`);
  if (worst) await showFailure(client, worst, () => false);
  const hold = worst && miniClusterView.describeHold!(worst, where);
  if (hold) printStderr(hold);
  process.exitCode = highest;
}
