import { conditionOf, containerProblem, hasEnded, oneLine } from "../../../controller/pods.ts";
import type { ContainerStatus, Pod } from "../../../kube/objects.ts";
import type { Notice } from "../../../protocol/notice.ts";
import type { Report } from "../../../protocol/report.ts";
import { parseReport } from "../../../protocol/report.ts";
import { annotations, labels } from "../../api/names.ts";
import type { Notices } from "../notices.ts";
import { endBehindEntrypoint, entrypointIsSlowFrom, usesEntrypoint } from "./entrypoint.ts";
import { nodeLostSince } from "./lost-node.ts";
import { endOf, type PodEnd } from "./pod-end.ts";

export type RankState =
  | "Scheduling"
  | "Unschedulable"
  | "StartingContainers"
  | "ImagePullFailed"
  | "ContainerBlocked"
  | "Joining"
  | "Ready"
  | "Stopping"
  | "NodeLost"
  | "Lost"
  | "Failed"
  | "Done";

/** One pod of the Job, with its completion index and its state. The pod with index 0 is the lead. */
export interface Rank extends Omit<PodEnd, "state"> {
  index: number;
  pod: Pod;
  state: RankState;
  /** Why the pod is blocked, lost or failed. */
  detail?: string;
  /** When its node was found to be unreachable, in milliseconds since the epoch. */
  nodeLostAt?: number;
  /** Set if the image's ENTRYPOINT is slow to start the agent. */
  awaitsEntrypoint?: boolean;
  /** The pod's newest notice. */
  notice?: Notice;
  /** What the main container wrote in its termination message. It is empty until that container has ended, or holds its pods. */
  report: Report;
}

/** What was seen while a Job ran, and its pods may no longer show when it ends. */
export interface SeenEarlier {
  /** What was going on just before the deadline. It is added to the message if that passed. */
  activity?: string;
  /** The removed pod that is one more than `backoffLimit` allows. */
  lastRemoved?: Rank;
}

type StateAndDetail = Pick<Rank, "state" | "detail" | "nodeLostAt" | "awaitsEntrypoint">;

/** Whether a pod has joined. One of Kueue's may be Ready before it has, and then says so. */
export function hasJoined({ pod, notice }: Pick<Rank, "pod" | "notice">): boolean {
  return !!mainContainerStatus(pod)?.ready && !notice?.joiningSince;
}

function liveState(pod: Pod, notice: Notice | undefined, now: number): StateAndDetail {
  const nodeLostAt = nodeLostSince(pod, now);
  if (nodeLostAt)
    return { state: "NodeLost", detail: `its node ${pod.spec?.nodeName} is unreachable`, nodeLostAt };
  if (pod.metadata.deletionTimestamp) return { state: "Stopping" };
  const scheduled = conditionOf(pod, "PodScheduled");
  if (!pod.spec?.nodeName) {
    return scheduled?.reason === "Unschedulable"
      ? { state: "Unschedulable", detail: `no node fits: ${oneLine(scheduled.message)}` }
      : {
          state: "Scheduling",
          detail: scheduled?.reason === "SchedulingGated" ? "a scheduling gate holds it" : undefined,
        };
  }
  if (now >= (entrypointIsSlowFrom(pod, mainContainerStatus(pod)) ?? Infinity))
    return { state: "Joining", awaitsEntrypoint: true };
  if (mainContainerStatus(pod)?.state?.running)
    return { state: hasJoined({ pod, notice }) ? "Ready" : "Joining" };
  return containerProblem(pod) ?? { state: "StartingContainers" };
}

/** The status of a pod's main container, which has the MiniCluster's name. */
export function mainContainerStatus({ status, metadata }: Pod): ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ name }) => name === metadata.labels?.[labels.cluster]);
}

/** Whether a pod runs on after its main container. Muster's own sidecars are native, and stop by themselves. */
export function isKeptByInjectedSidecar(pod: Pod): boolean {
  if (!mainContainerStatus(pod)?.state?.terminated || hasEnded(pod)) return false;
  return !pod.status?.containerStatuses?.every(({ state }) => state?.terminated);
}

/**
 * The report of a pod that has ended. If the kubelet has lost it, the lead's last notice may have the result. A
 * lead that holds its pods sends its whole report in that way.
 */
function reportOf(pod: Pod, { attempts, exitCode, reason, report: held }: Notice = {}): Report {
  const message = mainContainerStatus(pod)?.state?.terminated?.message;
  if (held && !parseReport(message).heldUntil) return held;
  const isLost = pod.status?.phase === "Failed" && parseReport(message).exitCode === undefined;
  return isLost && exitCode !== undefined ? { attempts, exitCode, reason } : parseReport(message);
}

/** A Job's pods as ranks, sorted by index. Pods with the same index are sorted oldest first. */
export function ranksOf(pods: Pod[], now = Date.now(), notices?: Notices): Rank[] {
  const ranks = pods.map((pod) => {
    const main = mainContainerStatus(pod);
    const index = Number(pod.metadata.annotations?.[annotations.completionIndex]);
    const notice = notices?.get(pod.metadata.uid);
    const report = reportOf(pod, notice);
    const end = (usesEntrypoint(pod) ? endBehindEntrypoint : endOf)(pod, main, report);
    return { index, pod, report, notice, ...(end ?? liveState(pod, notice, now)) };
  });
  const created = ({ pod }: Rank): string => pod.metadata.creationTimestamp ?? "";
  return ranks.sort((a, b) => a.index - b.index || created(a).localeCompare(created(b)));
}

/** The newest pod of each index. `ranks` must be sorted as `ranksOf` sorts them. */
export function currentRanks(ranks: Rank[]): Rank[] {
  return ranks.filter((rank, position) => ranks[position + 1]?.index !== rank.index);
}

/** The newest pod with index 0. */
export function leadOf(ranks: Rank[]): Rank | undefined {
  return ranks.findLast(({ index }) => index === 0);
}

/** Whether a rank's pod has not ended, is not being deleted, and is on a node that answers. */
export function isAlive({ state }: Rank): boolean {
  return !["Stopping", "NodeLost", "Lost", "Failed", "Done"].includes(state);
}

/** Whether a rank's main container runs, and nothing is stopping it. */
export function isUp({ state }: Rank): boolean {
  return state === "Ready" || state === "Joining";
}

/** Formats sorted indexes as ranges, such as "3" or "0-2, 5". A long list is cut short. */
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

/** Names ranks for a message, such as "rank 3" or "ranks 0-2, 5". */
export function nameRanks(indexes: number[]): string {
  return `${indexes.length === 1 ? "rank" : "ranks"} ${formatRanges(indexes)}`;
}

/**
 * A warning about the first sidecar that failed and was restarted, if any did. A sidecar does not affect the result,
 * so its failures would otherwise go unseen.
 */
export function sidecarWarnings(ranks: Rank[]): string[] {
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
