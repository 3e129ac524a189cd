import type { NewEvent } from "../../../../controller/events.ts";
import type { Status } from "../../api/status.ts";

const troubles = [
  "NameConflict",
  "CreateRefused",
  "Unschedulable",
  "ImagePullFailed",
  "ContainerBlocked",
  "PodLost",
];

export function isTrouble({ phase, reason = "" }: Pick<Status, "phase" | "reason">): boolean {
  return phase === "Failed" || troubles.includes(reason);
}

/** The Events that a change of status deserves. The ordinary steps of a start get none. */
export function eventsFor(previous: Status | undefined, next: Status): NewEvent[] {
  const { phase, reason = "", message = "" } = next;
  const notices: NewEvent[] = [];
  for (const { type, message } of next.conditions ?? []) {
    const isNew = !previous?.conditions?.some((old) => old.type === type && old.message === message);
    if (isNew && (type === "Warning" || type === "SizeClamped"))
      notices.push({ type: "Warning", reason: type, message });
  }
  if (isTrouble(next)) {
    if (reason !== previous?.reason) notices.push({ type: "Warning", reason, message });
  } else if (phase !== "Pending" && phase !== "Starting" && phase !== previous?.phase) {
    notices.push({ type: "Normal", reason: phase ?? "", message });
  }
  return notices;
}
