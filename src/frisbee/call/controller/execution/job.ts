import { recordEvent } from "../../../../controller/events.ts";
import { backoffMs, pause } from "../../../../kube/backoff.ts";
import { hasStatus, messageOf } from "../../../../kube/errors.ts";
import type { Groups } from "../../../../schema/pattern.ts";
import type { JobStatus, VirtualObject } from "../../api/virtual-object.ts";
import type { CallPass } from "../context.ts";
import { attemptOf, pendingIfRetried } from "../retry.ts";
import { type CommandResult, groupEnded, notStarted } from "./command.ts";
import { createFolder, removeFolder } from "./durable.ts";
import { type Failure, failureOf } from "./failure.ts";
import { lastBytes, Tail } from "./tail.ts";
import {
  folderOf,
  isStillThere,
  type Job,
  keptBytes,
  type LocatedJob,
  runTry,
  type TryOutcome,
} from "./try.ts";

/** The final status of a job's VirtualObject. The job succeeded if there is no `failure`. */
export function endedStatus(
  claimed: JobStatus | undefined,
  failure: Failure | undefined,
  now: number,
  exitCode = 0,
): JobStatus {
  return {
    ...claimed,
    phase: failure ? "Failed" : "Success",
    reason: failure ? "VExecFailed" : "VExecSuccess",
    message: failure?.message ?? `exited with ${exitCode}`,
    outcome: { ...claimed?.outcome, reason: failure?.reason, completionTime: new Date(now).toISOString() },
  };
}

/** The outputs to store. A value is never cut short, so one that is too long is left out. */
function outputsToStore(groups: Groups): { outputs?: Groups; outputsLeftOut?: string } {
  const kept = Object.entries(groups)
    .filter(([, value]) => value.length <= 1024)
    .slice(0, 32);
  const outputs = Object.fromEntries(kept);
  return {
    outputs: kept.length > 0 ? outputs : undefined,
    outputsLeftOut: Object.keys(groups)
      .find((name) => !Object.hasOwn(outputs, name))
      ?.slice(0, 40),
  };
}

function statusOf({ status: claimed }: VirtualObject, judged: TryOutcome): JobStatus {
  const { ending, endedAt, failure, outputs = {}, streams } = judged;
  const attempt = attemptOf(claimed) - 1 + judged.attempt;
  const exitCode = ending.outcome === "exited" ? ending.exitCode >>> 0 : undefined;
  const tries = attempt > 1 ? `, in the last of ${attempt} tries` : "";
  const status = endedStatus(
    claimed,
    failure && { ...failure, message: failure.message + tries },
    endedAt,
    exitCode,
  );
  const [stdout = "", stderr = ""] = [streams?.stdout.text(), streams?.stderr.text()];
  const isTruncated = Object.values(streams ?? {}).some(
    (each) => each.isCut || Buffer.byteLength(each.text()) > keptBytes,
  );
  return {
    ...status,
    data: { ...status.data, stdout: lastBytes(stdout, keptBytes), stderr: lastBytes(stderr, keptBytes) },
    outcome: {
      ...status.outcome,
      exitCode,
      attempts: attempt > 1 ? attempt : undefined,
      ...outputsToStore(failure ? {} : outputs),
      truncated: isTruncated || undefined,
    },
  };
}

/** Whether a try has certainly ended, and failed. Only then may another start. */
function isKnownFailure({ failure, ending }: TryOutcome): boolean {
  if (failure?.reason === "TimedOut")
    return ending.outcome !== "stopped" || ending.processState === groupEnded;
  return failure?.reason === "CommandFailed" || failure?.reason === "OutputMismatch";
}

async function withoutTry({ now }: CallPass, ending: CommandResult, stop: AbortSignal): Promise<TryOutcome> {
  const streams = { stdout: new Tail(1), stderr: new Tail(1) };
  const failure = await failureOf(ending, stop, { expectation: {}, outputs: {} }, streams);
  return { ending, attempt: 1, endedAt: now(), failure };
}

async function execute(pass: CallPass, job: LocatedJob, stop: AbortSignal): Promise<TryOutcome | undefined> {
  const { durable, retryUnknown } = pass.compiled.spec;
  // With `retryUnknown`, each try has a claim of its own.
  const retries = retryUnknown ? 0 : (pass.compiled.spec.retries ?? 0);
  const problem = durable && !job.isInherited ? await createFolder(folderOf(pass, job), stop) : undefined;
  if (problem && stop.aborted)
    return withoutTry(pass, { outcome: "stopped", processState: notStarted }, stop);
  if (problem) return withoutTry(pass, { outcome: "not-run", message: problem }, stop);
  let judged = await runTry(pass, job, 1, stop);
  while (judged.attempt <= retries && isKnownFailure(judged)) {
    await pause(backoffMs(judged.attempt, 1_000, 60_000), stop);
    if (stop.aborted || !(await isStillThere(job))) break;
    judged = await runTry(pass, job, judged.attempt + 1, stop);
  }
  return durable && (stop.reason as Failure | undefined)?.isHandover ? undefined : judged;
}

/**
 * Writes a job's result to its VirtualObject. It retries until the write succeeds, the VirtualObject is gone,
 * or the controller stops. Resolves with whether the result is no longer needed.
 */
async function store(pass: CallPass, record: VirtualObject, judged: TryOutcome): Promise<boolean> {
  const { client, caches, call, signal } = pass;
  const { spec } = pass.compiled;
  const { metadata } = record;
  const status = pendingIfRetried(spec, statusOf(record, judged));
  const isStillThisTry = [
    { op: "test", path: "/status/phase", value: "Running" },
    { op: "test", path: "/status/outcome/startTime", value: record.status?.outcome?.startTime },
  ];
  const patch = [
    { op: "test", path: "/metadata/uid", value: metadata.uid },
    // Another controller may have followed a durable job to its end meanwhile, or have begun the next try.
    ...(spec.durable || spec.retryUnknown ? isStillThisTry : []),
    { op: "add", path: "/status", value: status },
  ];
  for (let failures = 1; ; failures++) {
    try {
      caches.jobs.remember(
        await client.patch(caches.jobs.kind, { ...metadata, subresource: "status" }, patch),
      );
      return true;
    } catch (error) {
      if (hasStatus(error, 404, 422)) return true;
      if (signal.aborted) return false;
      const message = `${metadata.name}: its result is not stored yet: ${messageOf(error)}`;
      if (failures === 1)
        await recordEvent(pass, caches.calls.kind, call, {
          type: "Warning",
          reason: "VExecUpdateError",
          message,
        });
      await pause(backoffMs(failures, 100, 10_000), signal);
    }
  }
}

/**
 * Runs a claimed job and stores its result. To stop the job, abort `stop` with the `Failure` to report. A durable job
 * that is handed over is left as it is, for the next controller.
 */
export async function runJob(pass: CallPass, job: Job, stop: AbortSignal): Promise<void> {
  const { execTarget, record, isInherited } = job;
  if ("gone" in execTarget) {
    const ending = { outcome: isInherited ? "unknown" : "not-run", message: execTarget.gone } as const;
    await store(pass, record, await withoutTry(pass, ending, stop));
    return;
  }
  const located = { ...job, execTarget };
  const judged = await execute(pass, located, stop);
  const isStored = judged && (await store(pass, record, judged));
  if (isStored && pass.compiled.spec.durable) await removeFolder(folderOf(pass, located));
}
