import type { Condition } from "../controller/conditions.ts";
import type { Client } from "../kube/client.ts";
import type { Resource } from "../kube/resources.ts";
import { followProgress } from "../terminal/progress.ts";
import { duration, printable, table } from "../terminal/terminal.ts";
import { describeStatus, type FollowOptions, hasFinished, isObserved } from "../terminal/view.ts";
import { type Repeatable, type Run, requestedRunName } from "./api.ts";

/** How the commands show a parent and its runs. */

function runTable({ kind }: Resource, runs: Run[]): string {
  const rows = runs.map(({ name, scheduledTime, phase = "", reason, message = "" }) => [
    `${kind.toLowerCase()}/${name}`,
    scheduledTime,
    phase,
    printable(reason === "Replaced" ? `replaced: ${message}` : message),
  ]);
  return table([["RUN", "SCHEDULED", "PHASE", "MESSAGE"], ...rows]);
}

/** The lines of `muster status`: the last success, the next run and the history. */
export function describeRuns(resource: Resource, { status = {} }: Repeatable, now: number): string[] {
  const {
    runs = [],
    lastRun,
    lastSuccessTime,
    nextScheduleTime,
    lastMissedTime,
    successDueTime = "",
  } = status;
  const relative = (time: string): string => {
    const ms = Date.parse(time) - now;
    return `${time} (${ms > 0 ? `in ${duration(ms)}` : `${duration(-ms)} ago`})`;
  };
  const isLastShown = lastRun?.startTime && lastRun.completionTime;
  const lines = [
    `last success: ${lastSuccessTime ? relative(lastSuccessTime) : "none"}${Date.parse(successDueTime) < now ? ", and the next is overdue" : ""}`,
    isLastShown &&
      `last run:     ${lastRun.name}, ${lastRun.phase} after ${duration(Date.parse(lastRun.completionTime!) - Date.parse(lastRun.startTime!))}`,
    lastMissedTime && `last missed:  ${relative(lastMissedTime)}`,
    nextScheduleTime && `next run:     ${relative(nextScheduleTime)}`,
  ];
  return [...lines.flatMap((line) => line || []), ...(runs.length > 0 ? ["", runTable(resource, runs)] : [])];
}

/** Finds the run whose output `logs` shows: the latest, though without `follow` one that has ended is preferred. */
export async function latestRun<T extends Repeatable>(
  client: Client,
  resource: Resource<T>,
  parent: T,
  follow: boolean | undefined,
): Promise<T> {
  const runs = parent.status?.runs ?? [];
  const name = (
    (follow ? undefined : runs.findLast((status) => hasFinished({ ...parent, status }))) ?? runs.at(-1)
  )?.name;
  const run = name && (await client.get(resource, { namespace: parent.metadata.namespace, name }));
  if (!run) throw new Error(`${parent.metadata.name} has had no run (${describeStatus(parent)})`);
  return run;
}

export function isInvalid({ status }: Repeatable): boolean {
  const isInvalidSpec = ({ type, reason }: Condition): boolean => [type, reason].includes("InvalidSpec");
  return status?.phase === "Failed" && !!status.conditions?.some(isInvalidSpec);
}

/**
 * Shows a parent's progress until its status has answered a request, or says that it never will. Resolves with the
 * parent, and with the run that answers the request if that exists.
 */
export async function awaitRequestedRun<T extends Repeatable>(
  resource: Resource<T>,
  object: T,
  options: FollowOptions,
  isAnswered: (status: NonNullable<T["status"]>) => boolean,
): Promise<{ parent: T; run?: T }> {
  const isDone = (seen: T): boolean => isObserved(seen) && (isAnswered(seen.status!) || isInvalid(seen));
  const parent = await followProgress(resource, object, options, { isDone });
  if (!isObserved(parent) || !isAnswered(parent.status!)) return { parent };
  const name = requestedRunName(parent, parent.status?.requestedRuns ?? 0);
  return { parent, run: await options.client.get(resource, { namespace: parent.metadata.namespace, name }) };
}
