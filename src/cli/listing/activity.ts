import { hasFinished, type Stored, type Timing, type View } from "../../terminal/view.ts";

/** Whether a piece of work waits or works, and since when. Times are in milliseconds since the epoch. */
export interface Activity extends Pick<Timing, "cause" | "childrenToCome" | "workSeconds"> {
  /** Work is `idle` if it has nothing to do and lacks nothing, as a repeating Call between two ticks. */
  state: NonNullable<Timing["state"]>;
  /** When the state began. */
  since: number;
  /** When the work itself began, if it has. */
  startedAt?: number;
  /** Whether the pods of work that has ended are kept for someone to look at. */
  isHeld?: boolean;
}

const timeOf = (text: string | undefined): number | undefined => Date.parse(text ?? "") || undefined;

function stateOf(view: View, object: Stored, given: Timing["state"]): Activity["state"] {
  const { phase, conditions } = object.status ?? {};
  if (hasFinished(object)) return given ?? "ended";
  // Work that has conditions and no phase was started by another operator, so nothing is known of it.
  if (phase ? view.hasRuns?.(object) : conditions) return "idle";
  return given ?? (phase === "Running" ? "working" : "waiting");
}

/** When work ended. An upstream operator may have recorded that only in a condition. */
function endOf({ status }: Stored): number | undefined {
  const changes = status?.conditions?.map(({ lastTransitionTime }) => lastTransitionTime).sort();
  return timeOf(status?.completionTime ?? changes?.at(-1));
}

function ownActivity(view: View, object: Stored): Activity {
  const status: Stored["status"] & { startTime?: string } = object.status ?? {};
  const defaults = { cause: status.phase ? status.reason : "NoOperator", startTime: status.startTime };
  const { state: given, waitingSince, startTime, ...rest } = { ...defaults, ...view.timing?.(object) };
  const state = stateOf(view, object, given);
  const startedAt = timeOf(startTime);
  const since = { waiting: timeOf(waitingSince), working: startedAt, idle: undefined, ended: endOf(object) }[
    state
  ];
  return { ...rest, state, startedAt, since: since ?? timeOf(object.metadata.creationTimestamp) ?? 0 };
}

/** A parent works while any child does. If all of its children that have not ended wait, it waits as the oldest does. */
export function activityOf(view: View, object: Stored, children: Activity[]): Activity {
  const own = ownActivity(view, object);
  if (own.state === "ended") return { ...own, isHeld: !!view.describeHold?.(object, "") };
  const oldest = (state: Activity["state"]): Activity | undefined =>
    children.filter((child) => child.state === state).sort((a, b) => a.since - b.since)[0];
  const [working, waiting] = [oldest("working"), oldest("waiting")];
  if (working) return { ...own, state: "working", since: own.startedAt ?? working.since };
  if (!waiting) return own;
  const ends = children.flatMap(({ state, since }) => (state === "ended" ? [since] : []));
  return { ...own, state: "waiting", cause: waiting.cause, since: Math.max(waiting.since, ...ends) };
}

/** How long the work has run, if it has begun. */
export function workedMs(
  { state, since, startedAt, workSeconds }: Activity,
  now: number,
): number | undefined {
  if (workSeconds !== undefined && state === "ended") return 1000 * workSeconds;
  return startedAt && (state === "ended" ? since : now) - startedAt;
}
