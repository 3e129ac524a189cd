import * as z from "zod";
import { int32, text, textMap } from "../../schema/fields.ts";
import { conditions, observedGeneration, time } from "../../schema/status-fields.ts";
import { record } from "./record.ts";
import { usage } from "./usage.ts";

export const phases = [
  "Pending",
  "Queued",
  "Starting",
  "Running",
  "Suspended",
  "Succeeded",
  "Failed",
] as const;
export type Phase = (typeof phases)[number];

/** Every value of `status.reason`, with its meaning. Users script against them. */
export const reasons = {
  NameConflict: "A child's name is held by another object. Muster tries again.",
  CreateRefused: "The API server refuses a child or a pod, as for a quota. Muster or the Job tries again.",
  OperatorOutdated:
    "The spec has something that only a newer operator knows. The MiniCluster waits for that operator.",
  Dependency: "Work in `after` has yet to end.",
  Workspace: "The workspace's pod is starting, or the upload has yet to arrive there.",
  WorkspaceBlocked: "The workspace cannot start, as for a claim that does not bind. Muster tries again.",
  Queued: "The Job waits for admission.",
  Suspended: "`suspend` is set.",
  Scheduling: "Pods wait for nodes.",
  Unschedulable: "No node fits a pod.",
  StartingContainers: "Images are being pulled and containers started.",
  ImagePullFailed: "An image cannot be pulled.",
  ContainerBlocked: "A container cannot be created, as for a missing Secret or volume.",
  Joining: "Pods run their hooks and connect to the lead.",
  PodLost: "A pod was lost, and is being replaced.",
  NodeLost: "A pod's node is unreachable. This is final only if `nodeLoss.action` is `Fail`.",
  Running: "The work runs, or the interactive cluster is up.",
  Resizing: "Ranks are joining, or draining before they leave.",
  Completed: "Every task ended by itself with 0.",
  WorkloadFailed: "A task exited with another code, was killed, or left the others waiting for it.",
  OutOfMemory: "A task, or a whole container, was killed for lack of memory.",
  NoOutput: "`stallTimeoutSeconds` passed with no output.",
  HookFailed: "A hook, or the expansion of `command`, ended the entrypoint.",
  StartFailed:
    "A container could not start, may not run as its user, lacks what its runtime needs, or has a command that does not suit the runtime.",
  BrokerFailed: "The lead's broker refused its configuration, or could not save the archive.",
  BackoffLimitExceeded: "More pods or brokers were lost than `backoffLimit` allows.",
  DeadlineExceeded: "`timeLimitSeconds` or `deadlineSeconds` passed.",
  StartTimeout: "`startTimeoutSeconds` passed.",
  DependencyFailed: "Work in `after` ended in another way than it had to, or was deleted. Nothing ran.",
  FilesLost: "The work succeeded, but its workspace lacks files that later work may need.",
  InvalidSpec: "The spec, or a child made from it, is invalid. Nothing ran.",
  OutcomeUnknown: "The Job was deleted, or a pod ended with no result and no evidence that it was lost.",
} as const;
export type Reason = keyof typeof reasons;

const failure = z.object({
  task: int32(0).optional().describe("The task's number, which is its MPI rank."),
  pod: text("The name of its pod."),
  node: text("The name of that pod's node."),
  exitCode: int32(0)
    .optional()
    .describe("Its exit code. After a signal, this is 128 plus the signal's number."),
  signal: text("The signal that killed it, such as `SIGSEGV`."),
  output: text("Its last lines."),
});
export type Failure = z.output<typeof failure>;

const step = z.object({
  id: int32(0).describe("Counts the attempt's steps from 0."),
  name: z.string().describe("Its name, or that of its program."),
  tasks: int32(1).describe("How many tasks it had."),
  pods: int32(1).describe("In how many pods they ran."),
  startTime: time("When its tasks were started, to the millisecond."),
  seconds: z.number().min(0).describe("How long it ran, to the millisecond."),
  exitCode: int32(0).optional().describe("The highest of its tasks. It is unset if the step was stopped."),
});

export const status = z.object({
  phase: z.enum(phases).optional().describe("`Succeeded` and `Failed` are final."),
  reason: text("Why it is in that phase, in one word."),
  message: text("The same for people, with the rank, container and cause."),
  waitingSince: time("When the wait that `message` describes began. It is unset while nothing waits."),
  exitCode: int32(0).optional().describe("The work's exit code, once it has one."),
  failure: failure
    .optional()
    .describe("The first task that failed, and not those that were killed because of it."),
  steps: z
    .array(step)
    .optional()
    .describe(
      "The `srun` steps of the last attempt, once it has ended. Of more than 25, the first that failed and the latest.",
    ),
  stepCount: int32(0).optional().describe("How many steps that attempt had."),
  failedStepCount: int32(0).optional().describe("How many of them failed."),
  usage: usage
    .optional()
    .describe("What the work used. It is set when work that has begun ends in any way, or its lead does."),
  record: record.optional().describe("What was run, and by whom."),
  outputs: textMap(
    "After a success, the last value of each `NAME=value` in the lead's file `$MUSTER_OUTPUTS`, up to 1 KiB.",
  ),
  outputsWarning: text("Names a line of that file that was left out, or says that the file was lost."),
  results: text(
    "What became of the results: `stored` in the workspace or on the claim, `downloaded` from the pods, `unmatched`, `lost`, or `discarded` after `keepSeconds`.",
  ),
  workspace: text("Its workspace, once that has been up."),
  after: z.array(z.string()).optional().describe("The work in `after` that has ended as it had to."),
  attempts: int32(0)
    .optional()
    .describe("How often the work was started. Every rerun, retry and resumption counts."),
  size: int32(0).describe("The pods asked of the Job."),
  ready: int32(0).optional().describe("The pods that have joined."),
  maximumSize: int32(0).describe("The ceiling for `size`."),
  selector: z.string().describe("Selects the pods, for autoscalers."),
  jobid: z.string().describe("Always empty."),
  startTime: time("When the Job was last admitted or resumed."),
  scheduledTime: time("When the pods needed to start all had nodes."),
  containersTime: time("When their images were there and their containers running."),
  readyTime: time("When they had joined, and the work began."),
  completionTime: time("When it ended."),
  heldUntil: time(
    "Until when the pods of failed work stay up, by `holdSeconds`. It is unset once they stop.",
  ),
  jobUID: text("The one Job that this MiniCluster ever has."),
  leads: z
    .record(z.string(), int32(0))
    .optional()
    .describe("The share of `attempts` of each lead pod that still exists."),
  observedGeneration,
  conditions: conditions(
    "`Ready`, `Complete`, `Failed`, `ResultsWaiting`, `SizeClamped`, `Warning`, `OperatorOutdated`, and the Flux Operator's five.",
  ),
});

export type Status = z.output<typeof status>;

/** The condition of work that is over, and whose pods stay until its results have been taken from them. */
export const resultsWaitingCondition = "ResultsWaiting";

export function isFinal(phase: Phase | undefined): boolean {
  return phase === "Succeeded" || phase === "Failed";
}
