import { backoffMs, pause } from "../../../../kube/backoff.ts";
import type { ExecResult } from "../../../../kube/exec.ts";
import { type CommandResult, groupEnded, mayStillRun, notStarted, type PodCommand } from "./command.ts";
import { type Failure, searchedBytes } from "./failure.ts";
import { askFolder, type FolderRequest, type JobFolder } from "./job-folder.ts";

/** One try of a durable job. Its command runs detached, so a connection that is lost is simply made again. */
export interface DurableTry extends Pick<PodCommand, "command" | "input" | "mergeStderr" | "stop"> {
  attempt: number;
  timeoutMs?: number;
  /** Makes fresh handlers for the output, since each new connection sends the end of the output again. */
  newOutput: () => Pick<PodCommand, "onStdout" | "onStderr">;
  /** Says why the command's container cannot be reached again, if that is certain. */
  whyGone: () => Promise<string | undefined>;
}

export interface TryResult {
  ending: CommandResult;
  /** The number of the try that ended. An earlier controller may have got further than the one that was asked for. */
  attempt: number;
  isTimedOut?: boolean;
}

const maxCreateAttempts = 4;
/**
 * How long a stop may take: a second for durable.sh to see the request, three before it sends SIGKILL, and time to
 * reconnect.
 */
const stopTimeoutMs = 15_000;

function describe(result: ExecResult): string {
  return "message" in result ? result.message : `its shell exited with ${result.exitCode}`;
}

/**
 * Makes the job's folder, and resolves with why it could not, if so. Only the controller that has claimed the job may
 * do this. To any later controller, a missing folder then means that the record of what has run is lost.
 */
export async function createFolder(folder: JobFolder, stop: AbortSignal): Promise<string | undefined> {
  for (let attempt = 1; ; attempt++) {
    const answer = await askFolder(folder, { action: "create", signal: stop });
    if (answer === "created") return undefined;
    if (typeof answer === "string")
      return "durable needs mkdir and a writable folder, and none of $TMPDIR, /tmp, /var/tmp and /dev/shm is one";
    const lacksShell = answer.outcome === "not-run" && /not found in \$PATH/.test(answer.message);
    if (lacksShell) return "durable needs sh, which the container lacks";
    if (attempt === maxCreateAttempts || stop.aborted) return describe(answer);
    await pause(backoffMs(attempt, 500, 4_000), stop);
  }
}

/**
 * Repeats a request until durable.sh sends its report. Resolves with `undefined` if the signal aborts, or with the
 * reason why no report can come.
 */
async function askUntilReported(
  folder: JobFolder,
  { newOutput, whyGone }: DurableTry,
  request: FolderRequest,
): Promise<string | { gone: string } | undefined> {
  for (let failures = 1; !request.signal.aborted; failures++) {
    const answer = await askFolder(folder, { ...request, ...newOutput() });
    if (typeof answer === "string") return answer;
    await pause(backoffMs(failures, 250, 10_000), request.signal);
    const gone = request.signal.aborted ? undefined : await whyGone();
    if (gone) return { gone };
  }
  return undefined;
}

const lostCauses: Record<string, string> = {
  missing: "its folder in the container is gone, as it is after a restart of the container",
  lost: "it left no exit code: its container restarted, it was killed, or its disk is full",
  unread: "its output could not be read with tail",
};

function resultOf(answer: string | { gone: string } | undefined, asked: number): TryResult {
  if (typeof answer === "object")
    return { attempt: asked, ending: { outcome: "unknown", message: answer.gone } };
  const [end = "", number] = answer?.split(" ") ?? [];
  const attempt = Number(number ?? asked);
  const lost = lostCauses[end];
  if (lost) return { attempt, ending: { outcome: "unknown", message: lost } };
  if (end === "unwritable")
    return {
      attempt,
      ending: { outcome: "not-run", message: "its folder in the container cannot be written" },
    };
  if (/^\d+$/.test(end)) return { attempt, ending: { outcome: "exited", exitCode: Number(end) } };
  const processState = !end
    ? mayStillRun("its end was not confirmed")
    : end === "unstarted"
      ? notStarted
      : groupEnded;
  return { attempt, ending: { outcome: "stopped", processState }, isTimedOut: end === "timeout" };
}

/**
 * Starts a try unless it has been started, and waits for the latest try to end. If `stop` aborts for a handover, the
 * command keeps running.
 */
export async function runDurably(folder: JobFolder, job: DurableTry): Promise<TryResult> {
  const { attempt, command, input, mergeStderr, timeoutMs, stop } = job;
  const variables = {
    attempt,
    input,
    errors: mergeStderr ? 1 : 2,
    timeout: timeoutMs && Math.ceil(timeoutMs / 1000),
    // One byte more than is searched shows whether the start is missing.
    bytes: searchedBytes + 1,
  };
  let answer = await askUntilReported(folder, job, { action: "start", signal: stop, command, variables });
  if (answer === "started")
    answer = await askUntilReported(folder, job, { action: "await", signal: stop, variables });
  if (answer === undefined && !(stop.reason as Failure).isHandover)
    answer = await askUntilReported(folder, job, {
      action: "stop",
      signal: AbortSignal.timeout(stopTimeoutMs),
      variables,
    });
  return resultOf(answer, attempt);
}

/** Asks durable.sh to remove the job's folder. Call this only once the job's result is stored. */
export async function removeFolder(folder: JobFolder): Promise<void> {
  await askFolder(folder, { action: "clean", signal: AbortSignal.timeout(stopTimeoutMs) });
}
