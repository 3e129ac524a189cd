import type { View } from "../../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster } from "../api/minicluster.ts";
import { labels } from "../api/names.ts";
import { describeCluster } from "./describe.ts";
import { expectReader } from "./expect-reader.ts";
import { follow } from "./follow.ts";
import { logs } from "./logs.ts";
import { ranksIn } from "./ranks.ts";

export const miniClusterView: View<StoredMiniCluster> = {
  resource: miniClusters,
  hasRanks: true,
  nextCommands: ({ metadata: { name } }) => [`status ${name}`, `shell ${name}`],
  runAnnotations: expectReader,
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
