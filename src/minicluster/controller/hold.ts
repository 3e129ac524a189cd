import { hasEnded } from "../../controller/pods.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { isKeptByInjectedSidecar, mainContainerStatus, type Rank } from "./status/ranks.ts";

/** The operator's part in the hold of a MiniCluster that has failed. The lead keeps the time, and ends the Job by exiting. */

/** A lead that outstays its hold by this much is not going to exit, as on a node that is lost. */
const marginMs = 60_000;

export interface HoldState {
  /** Whether the pods are still held. */
  isHeld: boolean;
  /** Until when the Job is left to end by itself. Stopping it would delete the lead, with its log. */
  isLeftUntil?: number;
}

export function holdOf({ spec, status }: StoredMiniCluster, lead: Rank | undefined, now: number): HoldState {
  const heldUntil = status?.heldUntil ? Date.parse(status.heldUntil) : lead?.report.heldUntil;
  const isSuspended = (spec as { suspend?: unknown } | undefined)?.suspend;
  if (
    !heldUntil ||
    !lead ||
    lead.pod.metadata.deletionTimestamp ||
    isSuspended ||
    now >= heldUntil + marginMs
  )
    return { isHeld: false };
  const { pod, state, overrulesJob } = lead;
  const isHeld = !hasEnded(pod) && !!mainContainerStatus(pod)?.state?.running;
  const willFailJob = state === "Failed" && !overrulesJob && !isKeptByInjectedSidecar(pod);
  return { isHeld, isLeftUntil: isHeld || willFailJob ? heldUntil + marginMs : undefined };
}
