import { miniClusters, type StoredMiniCluster } from "../../api/minicluster/kind.ts";
import { labels } from "../../api/minicluster/names.ts";
import type { Workload } from "../workload.ts";
import { attend } from "./attend.ts";
import { logs } from "./logs.ts";
import { ranksIn } from "./ranks.ts";
import { describeCluster } from "./view.ts";

export const miniClusterWorkload: Workload<StoredMiniCluster> = {
  resource: miniClusters,
  controller: "minicluster",
  shortName: "mc",
  attend,
  exitCode: ({ status }) =>
    status?.reason === "InvalidSpec"
      ? 2
      : (status?.reason === "WorkloadFailed" && status.exitCode) || Number(status?.phase === "Failed"),
  fraction: ({ status }) => (status?.phase ? `${status.ready ?? 0}/${status.size}` : ""),
  podLabel: labels.cluster,
  describe: (cluster, pods, now) => describeCluster(cluster, ranksIn(cluster, pods), now),
  logs,
};
