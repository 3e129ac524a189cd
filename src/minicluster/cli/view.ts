import { quote } from "shlex";
import type { TransferFlags, View } from "../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../api/minicluster.ts";
import { labels } from "../api/names.ts";
import { planFor } from "../plan/plan.ts";
import { describeCluster, describeHold, wide } from "./describe.ts";
import { follow } from "./follow.ts";
import { watchStatus } from "./live-status.ts";
import { logs } from "./logs.ts";
import { ranksIn } from "./ranks.ts";

function nextCommands(cluster: StoredMiniCluster, { to }: TransferFlags): string[] {
  const { name, spec, mode } = planFor({ ...cluster, spec: storedSpecOf(cluster) });
  const own = mode === "interactive" ? [`shell ${name}`, `submit --into ${name}`] : [`logs -f ${name}`];
  return [
    `status ${name}`,
    ...own,
    ...(spec.transfer?.download?.length ? [`fetch ${name}${to ? ` --to ${quote(to)}` : ""}`] : []),
  ];
}

export const miniClusterView: View<StoredMiniCluster> = {
  resource: miniClusters,
  hasRanks: true,
  followsDetached: true,
  canSuspend: true,
  nextCommands,
  describeHold,
  describeUnstarted: ({ metadata, status }) =>
    status?.jobUID ? undefined : `${metadata.name} will not start`,
  watchStatus,
  wide,
  inquire: async (client, cluster) => (await import("./standing/list.ts")).describeJobs(client, cluster),
  follow,
  exitCode: ({ status }) =>
    status?.reason === "InvalidSpec"
      ? 2
      : (status?.reason === "WorkloadFailed" && status.exitCode) || Number(status?.phase === "Failed"),
  fraction: ({ status }) => (status?.phase ? `${status.ready ?? 0}/${status.size}` : ""),
  podLabel: labels.cluster,
  describe: (cluster, pods, now) => describeCluster(cluster, ranksIn(cluster, pods), now),
  logs,
};
