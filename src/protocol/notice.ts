import { countFormat, type FieldFormat, readFields, writeFields } from "./fields.ts";
import { formatReport, parseReport, type Report, type ReportReason, reasonFormat } from "./report.ts";

/**
 * A notice tells the operator what a running pod waits for. The pod has no right to the API server, so its readiness
 * probe carries the notice: the agent answers one probe with the status 300 and the notice as the body. The kubelet
 * counts that as a pass, and records the body in an Event with this reason.
 */
export const noticeEventReason = "ProbeWarning";

const marker = "muster notice, not a failure:";

const storeProblems = ["full", "unreachable", "failed"] as const;
export type StoreProblem = (typeof storeProblems)[number];

/** A notice is always the whole picture, so a field that it lacks does not apply. Times are in milliseconds. */
export interface Notice {
  /** Grows with each notice of this pod. */
  serial?: number;
  /** Set by any pod that is Ready for Kueue's sake, and has yet to join. */
  joiningSince?: number;
  /** When such a pod joined. */
  joinedSince?: number;
  /** How often this pod has started the work. */
  attempts?: number;
  /** How often earlier leads started the work, if a worker remembers more than the operator has told this lead. */
  earlierAttempts?: number;
  /** The tasks that have ended while others run, such as `1,3-5`, those that still run, and when the first ended. */
  endedTasks?: string;
  runningTasks?: string;
  endedSince?: number;
  /** When the work last printed something, if that is long ago. */
  quietSince?: number;
  /** When the attempt lost a pod, for which the next attempt waits. */
  waitingSince?: number;
  /** When the tasks got the signal to stop. */
  stoppingSince?: number;
  /** The report's fields of these names, if the lead goes on for some seconds after the work has ended. */
  exitCode?: number;
  reason?: ReportReason;
  /** Since when the pods wait for their results to be taken, and until when, if there is a limit. */
  resultsSince?: number;
  resultsUntil?: number;
  /** Since when no CLI has been downloading them. */
  unattendedSince?: number;
  /** Why the workspace did not take the pods' files the last time. */
  storeProblem?: StoreProblem;
  /** The report of a lead that holds the pods of failed work. It follows the other fields, on lines of its own. */
  report?: Report;
}

const time: FieldFormat<number> = {
  write: (milliseconds) => countFormat.write(milliseconds / 1000),
  read: (text) => (/^\d{1,10}$/.test(text) ? Number(text) * 1000 : undefined),
};

const tasks: FieldFormat<string> = {
  write: (ranges) => ranges,
  read: (text) => (/^\d[\d,-]*$/.test(text) ? text : undefined),
};

const formats: { [Name in Exclude<keyof Notice, "report">]-?: FieldFormat<NonNullable<Notice[Name]>> } = {
  serial: countFormat,
  joiningSince: time,
  joinedSince: time,
  attempts: countFormat,
  earlierAttempts: countFormat,
  endedTasks: tasks,
  runningTasks: tasks,
  endedSince: time,
  quietSince: time,
  waitingSince: time,
  stoppingSince: time,
  exitCode: countFormat,
  reason: reasonFormat,
  resultsSince: time,
  resultsUntil: time,
  unattendedSince: time,
  storeProblem: { write: (problem) => problem, read: (text) => storeProblems.find((each) => each === text) },
};

export function formatNotice(notice: Notice): string {
  const line = [marker, ...writeFields(formats, notice)].join(" ");
  return notice.report ? `${line}\n${formatReport(notice.report)}` : line;
}

/** The notice in the message of an Event, if it has one. */
export function parseNotice(message = ""): Notice | undefined {
  const at = message.indexOf(marker);
  if (at < 0) return undefined;
  const [line = "", ...rest] = message.slice(at + marker.length).split("\n");
  const report = parseReport(rest.join("\n"));
  return { ...readFields(formats, line.split(/\s+/)), ...(report.heldUntil && { report }) };
}

/** The path that the readiness probe asks for. It has the MiniCluster's UID, so that no other pod can take a notice. */
export function probePath(owner = ""): string {
  return `/ready/${owner}`;
}

export const probePeriodSeconds = 5;

/** The failed probes in a row after which a pod is unready. */
export const probeFailureThreshold = 2;

/** How long the agent may hold the probe of a pod that has not joined. */
export const longestProbeSeconds = 300;
