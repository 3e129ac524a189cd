import { countFormat, type FieldFormat, readFields, splitAssignment, writeFields } from "./fields.ts";
import type { StepRecord } from "./job-steps.ts";
import { historiesFormat, type UsageReport, usageFormats } from "./usage-report.ts";

/**
 * The report is what a pod tells the operator. It is the main container's termination message, with a `NAME=value` line
 * for each field. Pods outlive upgrades, so a field is never renamed or given another meaning, and what cannot be read
 * is ignored.
 */

const reportReasons = [
  "BackoffLimitExceeded",
  "BrokerFailed",
  "DeadlineExceeded",
  "FilesLost",
  "HookFailed",
  "NoOutput",
  "OutcomeUnknown",
  "OutOfMemory",
  "StartFailed",
] as const;

export type ReportReason = (typeof reportReasons)[number];

/** The exit code with which a pod asks the Job for a replacement. */
export const lostExitCode = 75;

export interface Report extends UsageReport {
  /** When the agent started, and its own exit code. They are set only where an image's ENTRYPOINT may hide both. */
  agentStarted?: number;
  agentCode?: number;
  /** How often this pod started the work. */
  attempts?: number;
  /** How often earlier leads did, if a worker remembers more than the operator has told this lead. */
  earlierAttempts?: number;
  /** When this pod first started the work, and when the work ended, in milliseconds since the epoch. */
  began?: number;
  ended?: number;
  /** Until when the lead has meant to keep the pods of failed work up. It is set as that hold begins. */
  heldUntil?: number;
  /** The work's own exit code. It is set only if the work ended by itself. */
  exitCode?: number;
  /** How many lines of output the lead wrote to its log. It is set as the container exits. */
  lines?: number;
  /** A count of those lines that is updated now and then while there is much output. */
  linesSoFar?: number;
  /** A value for `status.reason`. If it is set, the MiniCluster fails. */
  reason?: ReportReason;
  /** The cause, on one line. */
  message?: string;
  /** `timeLimitSeconds`, if that and not the deadline has passed. */
  timeLimit?: number;
  /** The first task that failed, with its pod and node. If its pod was lost, there is no `exitCode`. */
  task?: number;
  pod?: string;
  node?: string;
  /** That task's exit code. It differs from `exitCode` if a launcher script ran the task. */
  taskExitCode?: number;
  /** The signal that killed that task, such as `SIGSEGV`. */
  signal?: string;
  /** `downloaded` if the CLI has let the pods go, `stored` if the workspace has the results, or `unmatched` if there are none. */
  results?: string;
  /** Some of the attempt's job steps, and how many there were and how many failed. */
  steps?: StepRecord[];
  stepCount?: number;
  failedStepCount?: number;
  /** The start of a line of `$MUSTER_OUTPUTS` that was left out. */
  outputsLeftOut?: string;
  /** The lines of `$MUSTER_OUTPUTS` after a success. */
  outputs?: Record<string, string>;
  /** The last lines of the task that failed. */
  output?: string;
  /** Which task wrote which of the log's last lines. */
  lineIndex?: string;
}

/** This byte stands for a line break within a field. */
const separator = "\x1f";

export const reasonFormat: FieldFormat<ReportReason> = {
  write: (reason) => reason,
  read: (text) => reportReasons.find((reason) => reason === text),
};

function lineFormat(longest: number): FieldFormat<string> {
  return { write: (text) => text.replaceAll("\n", " ").slice(0, longest), read: (text) => text };
}

const line = lineFormat(600);

const longestStepName = 16;

/** Each step is its numbers and then its name, with commas between. Its start is in base 36, to save room. */
const stepsFormat: FieldFormat<StepRecord[]> = {
  write: (steps) =>
    steps
      .map(({ id, tasks, pods, seconds, exitCode, began, name }) => {
        const shortName = name.replace(/[^ -~]+/g, "?").slice(0, longestStepName);
        return [id, tasks, pods, seconds, exitCode, began?.toString(36), shortName].join();
      })
      .join(separator),
  read: (text) =>
    text.split(separator).flatMap((entry) => {
      const fields =
        /^(\d{1,9}),([1-9]\d{0,8}),([1-9]\d{0,8}),(\d{1,9}(?:\.\d{1,3})?),(\d{0,3}),([0-9a-z]{0,9}),(.*)$/.exec(
          entry,
        );
      if (!fields) return [];
      const [, id = 0, tasks = 0, pods = 0, seconds = 0, exitCode] = fields.map(Number);
      const began = fields[6] && { began: Number.parseInt(fields[6], 36) };
      return { id, name: fields[7]!, tasks, pods, seconds, ...began, ...(fields[5] && { exitCode }) };
    }),
};

/** The most bytes of a task's output that a report holds. */
export const longestQuote = 1500;

/** The long fields come last, because Kubernetes cuts off the end of a report when a pod has many containers. */
const formats: { [Name in keyof Report]-?: FieldFormat<NonNullable<Report[Name]>> } = {
  agentStarted: countFormat,
  agentCode: countFormat,
  attempts: countFormat,
  earlierAttempts: countFormat,
  began: countFormat,
  ended: countFormat,
  heldUntil: countFormat,
  exitCode: countFormat,
  lines: countFormat,
  linesSoFar: countFormat,
  reason: reasonFormat,
  message: line,
  timeLimit: countFormat,
  task: countFormat,
  pod: line,
  node: line,
  taskExitCode: countFormat,
  signal: line,
  results: line,
  ...usageFormats,
  stepCount: countFormat,
  failedStepCount: countFormat,
  steps: stepsFormat,
  outputsLeftOut: line,
  outputs: {
    write: (outputs) =>
      Object.entries(outputs)
        .map(
          ([name, value]) => `${name}=${value.replaceAll(separator, " ").replaceAll("\n", " ")}${separator}`,
        )
        .join(""),
    read: (text) => Object.fromEntries(text.split(separator).slice(0, -1).map(splitAssignment)),
  },
  output: {
    write: (text) => text.replaceAll("\n", separator).slice(0, longestQuote),
    read: (text) => text.replaceAll(separator, "\n"),
  },
  lineIndex: lineFormat(1500),
  podHistories: historiesFormat,
};

/** Of a longer report, the kubelet would keep the end and lose the result. */
const longestReport = 4096;

export function formatReport(report: Report): string {
  return writeFields(formats, report)
    .map((field) => `${field}\n`)
    .join("")
    .slice(0, longestReport);
}

export function parseReport(terminationMessage = ""): Report {
  return readFields(formats, terminationMessage.split("\n"));
}
