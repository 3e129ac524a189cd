import type { Timing } from "../../terminal/view.ts";
import { isFinal, type Lifecycle } from "../lifecycle.ts";

interface Part {
  phase?: string;
  startTime?: string;
  completionTime?: string;
}

/**
 * The timing of a Call, a Cluster, a Cascade or a Scenario, from its records of its jobs. Its own phase would mislead,
 * since that is Pending until the last job has started.
 */
export function timingOfJobs(status: Lifecycle | undefined, jobs: Part[]): Timing {
  const timesOf = (field: "startTime" | "completionTime"): string[] =>
    jobs.flatMap((job) => job[field] ?? []).sort((a, b) => Date.parse(a) - Date.parse(b));
  const [startTime] = timesOf("startTime");
  const lastEnd = timesOf("completionTime").at(-1);
  // The parent's own end is stored only to the second.
  const workMs = Date.parse(lastEnd ?? "") - Date.parse(startTime ?? "");
  if (isFinal(status?.phase) || jobs.length === 0)
    return { startTime, workSeconds: Number.isNaN(workMs) ? undefined : workMs / 1000 };
  if (jobs.some(({ phase }) => phase === "Running")) return { state: "working", startTime };
  return { state: "waiting", startTime, waitingSince: lastEnd };
}
