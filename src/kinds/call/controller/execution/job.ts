import { recordEvent } from "../../../../controller/events.ts";
import type { Groups } from "../../../../frisbee/expressions/pattern.ts";
import { backoffMs, pause } from "../../../../kube/backoff.ts";
import { hasStatus, messageOf } from "../../../../kube/errors.ts";
import type { Expectation } from "../../api/compile.ts";
import type { JobStatus, VirtualObject } from "../../api/virtual-object.ts";
import type { Pass } from "../context.ts";
import type { ExecTarget } from "../targets/locate.ts";
import { type CommandResult, runCommand } from "./command.ts";
import { type Failure, failureOf, searchedBytes } from "./failure.ts";
import { lastBytes, Tail } from "./tail.ts";

export interface Job {
  /** The job's VirtualObject, as it was just after the claim. */
  record: VirtualObject;
  execTarget: ExecTarget;
  expectation: Expectation;
  isStillThere: () => Promise<boolean>;
}

/** How much of the end of each output stream a VirtualObject keeps. */
const keptBytes = 4096;

/** The final status of a job's VirtualObject. The job succeeded if there is no `failure`. */
export function endedStatus(
  claimed: JobStatus | undefined,
  failure: Failure | undefined,
  now: number,
): JobStatus {
  return {
    ...claimed,
    phase: failure ? "Failed" : "Success",
    reason: failure ? "VExecFailed" : "VExecSuccess",
    message: failure?.message ?? "exited with 0",
    outcome: { ...claimed?.outcome, reason: failure?.reason, completionTime: new Date(now).toISOString() },
  };
}

function withVariables(command: string[], env: Record<string, string> = {}): string[] {
  const settings = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return settings.length > 0 ? ["env", ...settings, ...command] : command;
}

/** The outputs to store. A value is never cut short, so one that is too long is left out. */
function outputsIfAny(groups: Groups): Groups | undefined {
  const kept = Object.entries(groups)
    .filter(([, value]) => value.length <= 1024)
    .slice(0, 32);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

async function execute({ client, compiled, now }: Pass, job: Job, stop: AbortController): Promise<JobStatus> {
  const { record, execTarget, expectation, isStillThere } = job;
  const { timeoutMs, spec } = compiled;
  const tailFor = (name: keyof Expectation): Tail => new Tail(expectation[name] ? searchedBytes : keptBytes);
  const streams = { stdout: tailFor("stdout"), stderr: tailFor("stderr") };
  const timedOut: Failure = { reason: "TimedOut", message: `timed out after ${spec.timeout}` };
  const timer = timeoutMs && setTimeout(() => stop.abort(timedOut), timeoutMs);
  const ending: CommandResult =
    "gone" in execTarget
      ? { outcome: "not-run", message: execTarget.gone }
      : await runCommand(client, {
          ...execTarget,
          command: withVariables(execTarget.command, spec.env),
          isStillThere,
          mergeStderr: spec.mergeStderr,
          stop: stop.signal,
          onStdout: (data) => streams.stdout.write(data),
          onStderr: (data) => streams.stderr.write(data),
        });
  clearTimeout(timer);
  const endedAt = now();
  const outputs: Groups = {};
  const failure = await failureOf(ending, stop.signal, { expectation, outputs }, streams).catch(
    (error: unknown): Failure => ({
      reason: "OutcomeUnknown",
      message: `its output was not judged: ${messageOf(error)}`,
    }),
  );
  const status = endedStatus(record.status, failure, endedAt);
  const [stdout, stderr] = [streams.stdout.text(), streams.stderr.text()];
  const isTruncated = Object.values(streams).some(
    (each) => each.isCut || Buffer.byteLength(each.text()) > keptBytes,
  );
  return {
    ...status,
    data: { ...status.data, stdout: lastBytes(stdout, keptBytes), stderr: lastBytes(stderr, keptBytes) },
    outcome: {
      ...status.outcome,
      exitCode: ending.outcome === "exited" ? ending.exitCode >>> 0 : undefined,
      outputs: failure ? undefined : outputsIfAny(outputs),
      truncated: isTruncated || undefined,
    },
  };
}

/**
 * Writes a job's result to its VirtualObject. It retries until the write succeeds, the VirtualObject is gone,
 * or the controller stops.
 */
async function store(pass: Pass, { metadata }: VirtualObject, status: JobStatus): Promise<void> {
  const { client, caches, call, signal } = pass;
  const patch = [
    { op: "test", path: "/metadata/uid", value: metadata.uid },
    { op: "add", path: "/status", value: status },
  ];
  for (let failures = 1; ; failures++) {
    try {
      caches.jobs.remember(
        await client.patch(caches.jobs.kind, { ...metadata, subresource: "status" }, patch),
      );
      return;
    } catch (error) {
      if (hasStatus(error, 404, 422) || signal.aborted) return;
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

/** Runs a claimed job and stores its result. To stop the job, abort `stop` with the `Failure` to report. */
export async function runJob(pass: Pass, job: Job, stop: AbortController): Promise<void> {
  await store(pass, job.record, await execute(pass, job, stop));
}
