import { quote } from "shlex";
import type { Demand, Timing, TransferFlags, View } from "../../terminal/view.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../api/minicluster.ts";
import { labels } from "../api/names.ts";
import { isFinal, resultsWaitingCondition } from "../api/status.ts";
import { resourcesOf } from "../plan/limits.ts";
import { planFor } from "../plan/plan.ts";
import { describeCluster, describeHold, specOf, wide } from "./describe.ts";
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

/**
 * The reason decides, since a cluster that has lost a pod is still Running. `waitingSince` does not, since it is also
 * set for work that is only quiet.
 */
function timing({ status }: StoredMiniCluster): Timing {
  const { phase, reason = "", waitingSince, readyTime: startTime, conditions, usage } = status ?? {};
  if (!phase || isFinal(phase)) return { startTime, workSeconds: usage?.workSeconds };
  if (conditions?.some(({ type }) => type === resultsWaitingCondition))
    return { state: "waiting", cause: resultsWaitingCondition, waitingSince, startTime };
  const isWorking = phase === "Running" && ["Running", "Resizing"].includes(reason);
  return { state: isWorking ? "working" : "waiting", waitingSince, startTime };
}

function demand(cluster: StoredMiniCluster): Demand | undefined {
  const spec = specOf(cluster);
  if (!spec) return undefined;
  const plan = planFor({ ...cluster, spec });
  const sidecars = spec.containers.length > 1 ? spec.containers.filter(({ runFlux }) => !runFlux) : [];
  return { pods: spec.size, containers: [resourcesOf(plan), ...sidecars.map(({ resources }) => resources)] };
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
  demand,
  timing,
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
