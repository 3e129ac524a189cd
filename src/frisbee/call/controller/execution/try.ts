import { messageOf } from "../../../../kube/errors.ts";
import type { KubeObject } from "../../../../kube/objects.ts";
import type { Groups } from "../../../../schema/pattern.ts";
import { WaitError } from "../../../errors.ts";
import type { Callable } from "../../../lifecycle.ts";
import type { Expectation } from "../../api/compile.ts";
import type { VirtualObject } from "../../api/virtual-object.ts";
import type { CallPass } from "../context.ts";
import type { ExecTarget } from "../targets/locate.ts";
import { type CommandResult, runCommand } from "./command.ts";
import { runDurably, type TryResult } from "./durable.ts";
import { type Failure, failureOf, type Streams, searchedBytes } from "./failure.ts";
import type { JobFolder } from "./job-folder.ts";
import type { OutputHandlers } from "./marker.ts";
import { Tail } from "./tail.ts";

export interface Job {
  index: number;
  /** The job's VirtualObject, as it was just after the claim. */
  record: VirtualObject;
  execTarget: ExecTarget;
  expectation: Expectation;
  /** Reads the job's pod again. Once its command has started, the pod need no longer be Ready. */
  relocate: (hasStarted: boolean) => Promise<ExecTarget | WaitError>;
  /** Set for a durable job that an earlier controller claimed. */
  isInherited?: boolean;
}

/** A job whose pod was found. */
export type LocatedJob = Job & { execTarget: { pod: KubeObject } & Callable };

/** How one try of a command went. It succeeded if there is no `failure`. */
export interface TryOutcome {
  ending: CommandResult;
  attempt: number;
  endedAt: number;
  failure?: Failure;
  outputs?: Groups;
  streams?: Streams;
}

/** How much of the end of each output stream a VirtualObject keeps. */
export const keptBytes = 4096;

export function isStillThere({ relocate }: Job): Promise<boolean> {
  return relocate(true).then(
    (found) => !("gone" in found),
    () => false,
  );
}

/** Why a command that had started is lost. An API server that does not answer proves nothing. */
export function whyLost(found: ExecTarget | WaitError | undefined): string | undefined {
  if (found instanceof WaitError) return `its container has stopped; ${found.message}`;
  return found && "gone" in found ? found.gone : undefined;
}

/** A command that goes down with its container exits as if it had been killed. This names the true cause. */
async function withLoss(
  job: Job,
  ending: CommandResult,
  failure: Failure | undefined,
): Promise<Failure | undefined> {
  if (!failure || ending.outcome !== "exited" || ![137, 143].includes(ending.exitCode)) return failure;
  const cause = await job.relocate(true).then(whyLost, () => undefined);
  return cause ? { ...failure, message: `${failure.message}, and ${cause}` } : failure;
}

export function folderOf(
  { client, call, compiled }: CallPass,
  { index, execTarget, record }: LocatedJob,
): JobFolder {
  const claimedTry = record.status?.outcome?.attempts;
  return { ...execTarget, client, call, index, claimedTry, folder: compiled.spec.env?.TMPDIR };
}

function withVariables(command: string[], env: Record<string, string> = {}): string[] {
  const settings = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return settings.length > 0 ? ["env", ...settings, ...command] : command;
}

/** Runs one try of a job's command, and judges it. */
export async function runTry(
  pass: CallPass,
  job: LocatedJob,
  attempt: number,
  cancel: AbortSignal,
): Promise<TryOutcome> {
  const { client, call, compiled, options, now } = pass;
  const { execTarget, expectation } = job;
  const { timeoutMs, spec } = compiled;
  const timeout = new AbortController();
  const stop = AbortSignal.any([cancel, timeout.signal]);
  const timeOut = (): void =>
    timeout.abort({ reason: "TimedOut", message: `timed out after ${spec.timeout}` } satisfies Failure);
  const tailFor = (name: keyof Expectation): Tail => new Tail(expectation[name] ? searchedBytes : keptBytes);
  const streams = {} as Streams;
  const newOutput = (): OutputHandlers => {
    Object.assign(streams, { stdout: tailFor("stdout"), stderr: tailFor("stderr") });
    const into = (stream: keyof Streams) => (data: Buffer) => {
      streams[stream].write(data);
      const target = execTarget.pod.metadata.name;
      if (!spec.durable) options.onOutput?.({ uid: call.metadata.uid, job: job.index, target, stream, data });
    };
    return { onStdout: into("stdout"), onStderr: into("stderr") };
  };
  const command = withVariables(execTarget.command, spec.env);
  const shared = {
    ...execTarget,
    ...newOutput(),
    command,
    input: spec.stdin,
    mergeStderr: spec.mergeStderr,
    stop,
  };

  let result: TryResult;
  if ([...command, spec.stdin].some((word) => word?.includes("\0")))
    result = { attempt, ending: { outcome: "not-run", message: "an argument holds a NUL character" } };
  else if (spec.durable) {
    const whyGone = (): Promise<string | undefined> => job.relocate(true).then(whyLost, () => undefined);
    result = await runDurably(folderOf(pass, job), { ...shared, attempt, timeoutMs, newOutput, whyGone });
  } else {
    const timer = timeoutMs && setTimeout(timeOut, timeoutMs);
    result = {
      attempt,
      ending: await runCommand(client, { ...shared, isStillThere: () => isStillThere(job) }),
    };
    clearTimeout(timer);
  }
  if (result.isTimedOut) timeOut();

  const endedAt = now();
  const outputs: Groups = {};
  const wanted = { expectation, outputs, exitCodes: spec.exitCodes };
  const failure = await failureOf(result.ending, stop, wanted, streams).catch(
    (error: unknown): Failure => ({
      reason: "OutcomeUnknown",
      message: `its output was not judged: ${messageOf(error)}`,
    }),
  );
  return { ...result, endedAt, failure: await withLoss(job, result.ending, failure), outputs, streams };
}
