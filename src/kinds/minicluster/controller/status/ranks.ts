import { conditionOf, containerProblem, describeEnd, oneLine } from "../../../../controller/pods.ts";
import type { ContainerStatus, Pod } from "../../../../kube/objects.ts";
import { annotations, labels, lostExitCodes } from "../../api/names.ts";
import type { Report } from "../../pod/report.ts";
import { parseReport } from "../../pod/report.ts";

export type RankState =
  | "Scheduling"
  | "Unschedulable"
  | "StartingContainers"
  | "ImagePullFailed"
  | "ContainerBlocked"
  | "Joining"
  | "Ready"
  | "Stopping"
  | "Lost"
  | "Failed"
  | "Done";

export interface Rank {
  index: number;
  pod: Pod;
  state: RankState;
  /** Why it is blocked, lost or failed. */
  detail?: string;
  report: Report;
}

type Reading = Pick<Rank, "state" | "detail">;

function failure(pod: Pod, culprit: ContainerStatus | undefined): Reading {
  const disruption = conditionOf(pod, "DisruptionTarget");
  if (disruption?.status === "True")
    return { state: "Lost", detail: `its pod was evicted (${disruption.reason})` };
  if (culprit && !lostExitCodes.includes(culprit.state?.terminated?.exitCode ?? 0))
    return { state: "Failed", detail: describeEnd(culprit) };
  if (pod.metadata.deletionTimestamp) return { state: "Lost", detail: "its pod was deleted" };
  return {
    state: "Lost",
    detail: oneLine(pod.status?.message) || (culprit ? describeEnd(culprit) : "its pod failed"),
  };
}

function ending(pod: Pod, main: ContainerStatus | undefined): Reading | undefined {
  const { phase, initContainerStatuses } = pod.status ?? {};
  const terminated = main?.state?.terminated;
  if (terminated) return terminated.exitCode === 0 ? { state: "Done" } : failure(pod, main);
  if (phase === "Failed")
    return failure(
      pod,
      initContainerStatuses?.find(({ state }) => state?.terminated?.exitCode),
    );
  return pod.metadata.deletionTimestamp ? { state: "Stopping" } : undefined;
}

function progress(pod: Pod, main: ContainerStatus | undefined): Reading {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (!pod.spec?.nodeName) {
    return scheduled?.reason === "Unschedulable"
      ? { state: "Unschedulable", detail: `no node fits: ${oneLine(scheduled.message)}` }
      : {
          state: "Scheduling",
          detail: scheduled?.reason === "SchedulingGated" ? "a scheduling gate holds it" : undefined,
        };
  }
  if (main?.state?.running) return { state: main.ready ? "Ready" : "Joining" };
  return containerProblem(pod) ?? { state: "StartingContainers" };
}

export function mainStatus({ status, metadata }: Pod): ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ name }) => name === metadata.labels?.[labels.cluster]);
}

/** The pods of a Job by rank. The pods that have held one rank are in order of age. */
export function ranksOf(pods: Pod[]): Rank[] {
  const ranks = pods.map((pod) => {
    const main = mainStatus(pod);
    const index = Number(pod.metadata.annotations?.[annotations.completionIndex]);
    return {
      index,
      pod,
      report: parseReport(main?.state?.terminated?.message),
      ...(ending(pod, main) ?? progress(pod, main)),
    };
  });
  const created = ({ pod }: Rank): string => pod.metadata.creationTimestamp ?? "";
  return ranks.sort((a, b) => a.index - b.index || created(a).localeCompare(created(b)));
}

/** The newest pod of each rank. */
export function currentRanks(ranks: Rank[]): Rank[] {
  return ranks.filter((rank, position) => ranks[position + 1]?.index !== rank.index);
}

/** Such as "3" or "0-2, 5". A long list is cut short. */
export function formatRanges(indexes: number[]): string {
  const runs: [number, number][] = [];
  for (const index of indexes) {
    const last = runs.at(-1);
    if (last?.[1] === index - 1) last[1] = index;
    else runs.push([index, index]);
  }
  const shown = runs.slice(0, 8).map(([first, last]) => (first === last ? first : `${first}-${last}`));
  return `${shown.join(", ")}${runs.length > 8 ? ", …" : ""}`;
}

/** Such as "rank 3" or "ranks 0-2, 5". */
export function nameRanks(indexes: number[]): string {
  return `${indexes.length === 1 ? "rank" : "ranks"} ${formatRanges(indexes)}`;
}

/** A sidecar has no say in the result, so its failures would otherwise go unseen. */
export function sidecarTrouble(ranks: Rank[]): string[] {
  for (const { index, pod, state } of ranks) {
    const failing = pod.status?.initContainerStatuses?.find(
      ({ lastState }) => lastState?.terminated?.exitCode,
    );
    if (failing && (state === "Ready" || state === "Joining")) {
      return [
        `the sidecar ${failing.name} of rank ${index} was restarted after it exited with ${failing.lastState?.terminated?.exitCode}`,
      ];
    }
  }
  return [];
}
