import { stripVTControlCharacters } from "node:util";
import { controllerOf } from "../../controller/ownership.ts";
import { conditionOf, describeEnd, describeWait, oneLine } from "../../controller/pods.ts";
import type { ContainerStatus, Job, Pod } from "../../kube/objects.ts";
import { type Phase, type Reason, reasons } from "../api/batch.ts";
import { batchAnnotation, containerName } from "../api/names.ts";

export interface PhaseAndReason {
  phase: Phase;
  reason: Reason;
  message: string;
  output?: string;
  startTime?: string;
}

export function failed(reason: Reason, message: string): PhaseAndReason {
  return { phase: "Failed", reason, message };
}

export function isCreatedByMuster({ metadata }: Job): boolean {
  return !!metadata.annotations?.[batchAnnotation];
}

/**
 * The Job's `Complete` or `Failed` condition, if one is true. It may be anywhere in the list of conditions.
 */
export function jobEnd({ status }: Job): { type: string; reason?: string } | undefined {
  return status?.conditions?.find(
    ({ type, status }) => status === "True" && (type === "Complete" || type === "Failed"),
  );
}

/**
 * The status of the container that runs the Infinispan CLI. Older versions of the Infinispan operator name
 * that container after the Batch.
 */
export function cliStatus(pod: Pod | undefined): ContainerStatus | undefined {
  const statuses = pod?.status?.containerStatuses ?? [];
  const batch = pod?.metadata.labels?.infinispan_batch;
  return statuses.find(({ name }) => name === containerName) ?? statuses.find(({ name }) => name === batch);
}

/** The pod that ran the script. A later pod of the same Job tells nothing about that run. */
export function firstPodOf(jobUID: string | undefined, pods: Pod[]): Pod | undefined {
  const createdAt = ({ metadata }: Pod): number => Date.parse(metadata.creationTimestamp ?? "");
  return pods
    .filter((pod) => controllerOf(pod)?.uid === jobUID)
    .sort((a, b) => createdAt(a) - createdAt(b))[0];
}

function cleaned(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}

/**
 * Parses the termination message that the in-pod script writes: a line with the reason, a line with the
 * message, and then the end of the output.
 */
function readReport(cli: ContainerStatus | undefined): Omit<PhaseAndReason, "phase"> | undefined {
  const [reason = "", message = "", ...lines] = cleaned(cli?.state?.terminated?.message ?? "").split("\n");
  if (!Object.hasOwn(reasons, reason)) return undefined;
  return { reason: reason as Reason, message, output: lines.join("\n").replace(/^\ufffd+/, "") || undefined };
}

function success(job: Job, cli: ContainerStatus | undefined): PhaseAndReason {
  if (!isCreatedByMuster(job)) {
    const message =
      "unverified: the Infinispan operator's Job exited with 0, as it does when the server rejects a line; read its log";
    return { phase: "Succeeded", reason: "Unverified", message };
  }
  return { message: "every line succeeded", ...readReport(cli), phase: "Succeeded", reason: "Completed" };
}

/** Why the CLI's container was stopped from outside, if it was. */
function externalCause(job: Job, pod: Pod | undefined): [Reason, string] | undefined {
  // A Job has the condition `FailureTarget` while it stops its pod, and `Failed` only afterwards.
  const conditions = job.status?.conditions?.filter(({ status }) => status === "True") ?? [];
  if ([pod?.status, ...conditions].some((each) => each?.reason === "DeadlineExceeded"))
    return ["DeadlineExceeded", "the deadline passed"];
  if (!pod || pod.metadata.deletionTimestamp)
    return ["OutcomeUnknown", "outcome unknown: the pod was deleted"];
  if (conditionOf(pod, "DisruptionTarget")?.status === "True" || !cliStatus(pod)?.state?.terminated)
    return ["OutcomeUnknown", `outcome unknown: ${oneLine(pod.status?.message) || "the pod was evicted"}`];
  return undefined;
}

function failure(job: Job, pod: Pod | undefined, waitedFor: string | undefined): PhaseAndReason {
  const cli = cliStatus(pod);
  const report = isCreatedByMuster(job) ? readReport(cli) : undefined;
  if (report && report.reason !== "OutcomeUnknown" && report.reason !== "Completed")
    return { ...report, phase: "Failed" };
  const detail = report?.message ?? waitedFor;
  const suffix = detail ? `; ${detail}` : "";
  const lost = (reason: Reason, cause: string): PhaseAndReason => ({
    ...failed(reason, cause + suffix),
    output: report?.output,
  });
  const cause = externalCause(job, pod);
  if (cause || !cli) return lost(...(cause ?? ["OutcomeUnknown", "outcome unknown"]));
  if (cli.state?.terminated?.reason === "StartError") return failed("StartFailed", describeEnd(cli));
  if (!isCreatedByMuster(job))
    return failed("CommandFailed", `in the Infinispan operator's Job, ${describeEnd(cli)}; read its log`);
  return lost("OutcomeUnknown", `outcome unknown: ${describeEnd(cli)}`);
}

/**
 * A Batch waits as `Initialized` until its container starts. The Infinispan operator writes `Running` as soon as there is
 * a Job, and would write it again, so that phase is never taken back.
 */
function starting(job: Job, pod: Pod | undefined, previous: string | undefined): PhaseAndReason {
  const noPod = job.spec?.suspend ? "the Job is suspended" : "waiting for the Job's pod";
  const phase = previous === "Running" ? previous : "Initialized";
  return { phase, reason: "Starting", message: pod ? describeWait(pod) : noPod };
}

function startTimeOf(cli: ContainerStatus | undefined): string | undefined {
  const { running, terminated } = cli?.state ?? {};
  return (running ?? (terminated?.containerID ? terminated : undefined))?.startedAt;
}

/**
 * The phase and reason of a Batch that has a Job. The CLI's container decides them, since a sidecar may keep
 * the pod alive. `before` is the previous status, which says whether the container had started, or else what
 * it was waiting for.
 */
export function summarize(
  job: Job,
  pod: Pod | undefined,
  before: { phase?: string; startTime?: string; message?: string },
): PhaseAndReason {
  const cli = cliStatus(pod);
  const { running, terminated } = cli?.state ?? {};
  const startTime = startTimeOf(cli);
  const end = jobEnd(job)?.type;
  if (terminated ? terminated.exitCode === 0 : end === "Complete") return { ...success(job, cli), startTime };
  if (terminated || end || (!running && pod?.status?.phase === "Failed") || (!pod && before.startTime))
    return { ...failure(job, pod, (startTime ?? before.startTime) ? undefined : before.message), startTime };
  if (running) return { phase: "Running", reason: "Running", message: "the script runs", startTime };
  return starting(job, pod, before.phase);
}
