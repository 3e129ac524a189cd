import type { NewEvent } from "../../../controller/events.ts";
import type { Status } from "../../api/status.ts";

const warningReasons = [
  "NameConflict",
  "CreateRefused",
  "WorkspaceBlocked",
  "Unschedulable",
  "ImagePullFailed",
  "ContainerBlocked",
  "PodLost",
  "NodeLost",
];

/** Whether a status is a failure or an abnormal wait. Such a status gets a Warning Event, and is red in the CLI. */
export function isWarning({ phase, reason = "" }: Pick<Status, "phase" | "reason">): boolean {
  return phase === "Failed" || warningReasons.includes(reason);
}

/** The Events to record for a change of status. The ordinary steps of a start get none. */
export function eventsFor(previous: Status | undefined, next: Status): NewEvent[] {
  const { phase, reason = "", message = "" } = next;
  const events: NewEvent[] = [];
  for (const { type, message } of next.conditions ?? []) {
    const isNew = !previous?.conditions?.some((old) => old.type === type && old.message === message);
    if (isNew && (type === "Warning" || type === "SizeClamped"))
      events.push({ type: "Warning", reason: type, message });
  }
  if (isWarning(next)) {
    if (reason !== previous?.reason) events.push({ type: "Warning", reason, message });
  } else if (phase !== "Pending" && phase !== "Starting" && phase !== previous?.phase) {
    events.push({ type: "Normal", reason: phase ?? "", message });
  }
  return events;
}

/** Whether a change of status is only from one ordinary step of a start to another. */
export function isStepOfStart(previous: Status, next: Status): boolean {
  return (
    [previous, next].every((status) => status.phase === "Starting" && !isWarning(status)) &&
    previous.observedGeneration === next.observedGeneration &&
    eventsFor(previous, next).length === 0
  );
}
