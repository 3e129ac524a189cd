import type { Span } from "../../report/report.ts";
import type { StoredMiniCluster } from "../api/minicluster.ts";
import { isFinal, type Status } from "../api/status.ts";
import type { Usage } from "../api/usage.ts";

/** Where a MiniCluster's time went, from its creation to its end. */

/** A stage, with the instant at which it ended if it has. */
type Ending = Pick<Span, "label" | "kind"> & { at: number | undefined };

/** When the work first began. `readyTime` is that of the last start, which after a resumption is a later one. */
export function workBeganAt(status: Partial<Status> = {}, usage?: Usage): string | undefined {
  return usage?.attempts?.[0]?.startTime ?? status.readyTime;
}

function waitsOf(status: Partial<Status>, usage: Usage | undefined): Ending[] {
  const { startTime, scheduledTime, containersTime } = status;
  const began = workBeganAt(status, usage);
  // Suspending clears the times of the first start.
  const wasSuspended = began && !(Date.parse(startTime ?? "") <= Date.parse(began) + 1000);
  const times = wasSuspended
    ? { "Before the work": began }
    : { Queue: startTime, Scheduling: scheduledTime, Image: containersTime, Join: began };
  const known = Object.entries(times).filter(([, time]) => time || !began);
  return known.map(([label, time]) => ({ label, kind: "wait", at: time ? Date.parse(time) : undefined }));
}

/** Without measured attempts, all that follows the waits counts as work. */
function attemptsOf({ attempts = [] }: Partial<Usage> = {}): Ending[] {
  if (attempts.length === 0) return [{ label: "Work", kind: "work", at: undefined }];
  const endings = attempts.flatMap(({ number, startTime, seconds }): Ending[] => [
    { label: `Until attempt ${number}`, kind: "wait", at: Date.parse(startTime) },
    {
      label: attempts.length > 1 ? `Attempt ${number}` : "Work",
      kind: "work",
      at: Date.parse(startTime) + Math.round(1000 * seconds),
    },
  ]);
  return endings.slice(1);
}

/** A job that has not ended, and has no work under way, may be between two attempts. */
function stageAfterWork({ phase = "Pending" }: Partial<Status> = {}): Pick<Span, "label" | "kind"> {
  const isOver = isFinal(phase) || phase === "Running";
  return isOver ? { label: "After the work", kind: "after" } : { label: phase, kind: "wait" };
}

export function stagesOf(
  { metadata, status }: StoredMiniCluster,
  usage: Usage | undefined,
  now: number,
): Span[] {
  const end = status?.completionTime ? Date.parse(status.completionTime) : now;
  const stages: Span[] = [];
  let from = Date.parse(metadata.creationTimestamp ?? "");
  for (const { at, ...stage } of [...waitsOf(status ?? {}, usage), ...attemptsOf(usage)]) {
    const to = Math.max(from, at ?? end);
    stages.push({ ...stage, from, to });
    from = to;
    if (at === undefined) break;
  }
  stages.at(-1)!.hasFailed = status?.phase === "Failed";
  // The end is known only to the second.
  return end - from < 1000 ? stages : [...stages, { ...stageAfterWork(status), from, to: end }];
}
