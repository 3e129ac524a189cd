import * as z from "zod";
import { runsStatus } from "../../../repeat/api.ts";
import { flag, int32, text, textMap } from "../../../schema/fields.ts";
import { conditions, observedGeneration, time } from "../../../schema/status-fields.ts";
import { scheduleStatus } from "../../jobs/progress.ts";
import { callable, lifecycle } from "../../lifecycle.ts";

/** Every value of a Call's `status.reason`, with its meaning. */
export const reasons = {
  WaitingForTarget: "A target does not exist or run yet.",
  OperatorOutdated:
    "The spec has something that only a newer operator knows. The Call waits for that operator.",
  Pending: "Jobs are yet to start. The message says what the next one waits for.",
  SpawnUntilEvent: "The same, while `suspendWhen` does not hold.",
  UntilCondition: "`suspendWhen` has held, and the jobs that had started go on.",
  AtLeastOneJobIsRunning: "Every job has started.",
  Stopping: "The Call is about to fail, and its commands are being stopped.",
  Repeating: "It has `repeat`. `runs` tells how each went.",
  AllJobsAreSuccessful: "Every job that was to run succeeded.",
  JobSuccessfulDespiteErrors: "Jobs failed, but no more than `tolerate` allows.",
  AtLeastOneJobHasFailed: "A job failed.",
  TooManyJobsHaveFailed: "More jobs failed than `tolerate` allows.",
  MaxInstancesReached: "Every job has run, and `suspendWhen` never held.",
  Replaced: "This run gave way to the next.",
  Failed: "The spec is invalid or not admitted, a target has ended, or a job could not be scheduled.",
} as const;

/** Every value of a failed job's `reason`. */
export const jobReasons = {
  CommandFailed: "The command exited with a code that is not in `exitCodes`, which is 0 if unset.",
  OutputMismatch: "`expect` was not found in its output.",
  TimedOut: "`timeout` passed. The message says whether the process may still be running.",
  NotRun: "The command did not start: its pod is gone, `startTimeout` passed, or the exec was refused.",
  OutcomeUnknown:
    "The connection, the operator or the container was lost. The command may have run, and only `retryUnknown` runs it again.",
  Cancelled: "It was stopped because the Call failed. It does not count as a failure.",
} as const;
export type JobReason = keyof typeof jobReasons;

/** What a Call's status and its VirtualObject both record of a job. */
export const outcome = z.object({
  reason: text("Why it failed, in one word."),
  exitCode: int32(0).optional().describe("The command's exit code, if it has one."),
  attempts: int32(2)
    .optional()
    .describe("How many tries it had, if more than one. The rest describes the last."),
  startTime: time("When it started, to the millisecond."),
  completionTime: time("When it ended."),
  outputs: textMap("What the named groups of `expect` matched."),
  outputsLeftOut: text("The first named group that is not in `outputs` because of a limit."),
  truncated: flag("Whether there was more output than is kept here."),
});

const result = z.object({
  target: z.string().describe("The pod."),
  uid: text(
    "Until the job starts, or with `durable` or `retryUnknown` until it ends: the UID of the pod, or of its Service.",
  ),
  entry: int32(0).optional().describe("Its position in `services`, where a macro has moved it."),
  phase: text("Unset until the job is scheduled. It is `Pending` again between the tries of `retryUnknown`."),
  message: text("Why it failed, or what did not match."),
  stdout: text("The end of standard output."),
  stderr: text("The end of standard error."),
  ...outcome.shape,
});

export type TargetResult = z.output<typeof result>;

export const callStatus = z.object({
  ...lifecycle,
  results: z.array(result).optional().describe("An entry for each job. Entry 0 is the job `<name>-1`."),
  queuedJobs: z.array(callable).optional().meta({
    title: "Callable",
    description: "Each job's callable, as it was at the start. Left out above 128 KiB.",
  }),
  ...scheduleStatus,
  ...runsStatus,
  lastScheduleTime: time("When that job started. With `repeat`, the tick of the last run."),
  skipped: z
    .array(z.string())
    .optional()
    .describe("The first 100 pods and missing replicas that got no job because of `notReady`."),
  observedGeneration,
  conditions: conditions(
    "`Complete`, `Failed`, `InvalidSpec`, `LastRunSucceeded`, `Overdue`, `OperatorOutdated`, and Frisbee's `AllJobsAreScheduled`, `AllJobsAreCompleted` and `UnexpectedTermination`.",
  ),
});

export type CallStatus = z.output<typeof callStatus>;
