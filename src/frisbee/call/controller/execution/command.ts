import { PassThrough, Readable } from "node:stream";
import { backoffMs, pause } from "../../../../kube/backoff.ts";
import type { Client } from "../../../../kube/client.ts";
import { ApiError, hasStatus, messageOf } from "../../../../kube/errors.ts";
import { type ExecResult, exec } from "../../../../kube/exec.ts";
import type { KubeObject } from "../../../../kube/objects.ts";
import guard from "./guard.sh";
import { MarkedStreams, type OutputHandlers } from "./marker.ts";

export interface PodCommand extends OutputHandlers {
  container: string;
  command: string[];
  input?: string;
  pod: KubeObject;
  mergeStderr?: boolean;
  /** Aborting this signal ends the process in the container. */
  stop: AbortSignal;
  /** Whether the target pod still exists and has not been replaced. This is checked before each retry. */
  isStillThere: () => Promise<boolean>;
}

/**
 * How a command ended. For one that Muster stopped, `processState` tells the user whether it may still be
 * running.
 */
export type CommandResult = ExecResult | { outcome: "stopped"; processState: string };

export const groupEnded = "its process group was ended";
export const notStarted = "its command had not started";
export const mayStillRun = (why: string): string => `the process may still be running, since ${why}`;

/** Covers guard.sh's three seconds between SIGTERM and SIGKILL, and the time for its exit code to arrive. */
const stopTimeoutMs = 6_000;
/**
 * How long an exec gets to close by itself, once the command has ended. A process that the command left behind may hold
 * the exec open.
 */
const closeTimeoutMs = 1_000;
export const pingMs = 15_000;
const maxAttempts = 4;
const readyLine = "muster-ready\n";

/**
 * Runs the command under guard.sh. The command is sent only after the shell has echoed `readyLine`. A failure
 * before that has run nothing, so it is returned as `notSent` and can be retried.
 */
async function runUnderGuard(
  client: Client,
  command: PodCommand,
): Promise<CommandResult | { notSent: unknown }> {
  const { pod, container, stop, mergeStderr, input } = command;
  const streams = new MarkedStreams(command);
  const stdin = new PassThrough();
  const disconnect = new AbortController();
  let received = "";
  let isSent = false;
  let exitCode: number | undefined;
  let timer: NodeJS.Timeout | undefined;
  const disconnectAfter = (ms: number): void => {
    clearTimeout(timer);
    timer = setTimeout(() => disconnect.abort(), ms);
  };
  const onStop = (): void => {
    stdin.end();
    disconnectAfter(isSent ? stopTimeoutMs : 0);
  };
  const onOutput = (stream: "stdout" | "stderr", data: Buffer): void => {
    const wasConfirmed = streams.isConfirmed;
    streams.write(stream, data);
    if (exitCode === undefined && streams.report && !stop.aborted) {
      exitCode = Number(streams.report);
      stdin.write("\n");
      disconnectAfter(stopTimeoutMs);
    }
    if (streams.isConfirmed && !wasConfirmed) disconnectAfter(closeTimeoutMs);
  };
  const onStdout = (data: Buffer): void => {
    if (isSent) return onOutput("stdout", data);
    received = (received + data.toString()).slice(-readyLine.length);
    if (received !== readyLine || stop.aborted) return;
    isSent = true;
    clearTimeout(timer);
    stdin.write(
      scriptText(guard, command.command, { errors: mergeStderr ? 1 : 4, marker: streams.marker, input }),
    );
  };
  const onStderr = (data: Buffer): void => void (isSent && onOutput("stderr", data));
  disconnectAfter(60_000);
  stdin.write(`echo ${readyLine}`);
  stop.addEventListener("abort", onStop);
  try {
    const options = {
      container,
      command: ["sh"],
      stdin,
      onStdout,
      onStderr,
      signal: disconnect.signal,
      pingMs,
    };
    const result = await exec(client, pod, options);
    if (!isSent) return { notSent: result };
    if (exitCode !== undefined) return { outcome: "exited", exitCode };
    const hasFailed = result.outcome === "exited" && result.exitCode !== 0;
    if (stop.aborted)
      return {
        outcome: "stopped",
        processState: hasFailed ? groupEnded : mayStillRun("its end was not confirmed"),
      };
    if (hasFailed || result.outcome === "unknown") return result;
    return { outcome: "unknown", message: "the stream ended before the command's result arrived" };
  } catch (error) {
    return { notSent: error };
  } finally {
    streams.flush();
    clearTimeout(timer);
    stop.removeEventListener("abort", onStop);
  }
}

async function runWithoutShell(client: Client, command: PodCommand): Promise<CommandResult> {
  const { pod, stop, mergeStderr, onStdout, input } = command;
  const stdin = input === undefined ? undefined : Readable.from([Buffer.from(input)]);
  const onStderr = mergeStderr ? onStdout : command.onStderr;
  // Where the API server translates the protocol, it reports a success when its own connection to the kubelet is cut.
  const options = { ...command, stdin, leavesInputOpen: !stdin, onStderr, signal: stop, pingMs };
  const result = await exec(client, pod, options).catch(
    (error: unknown): ExecResult => ({
      outcome: error instanceof ApiError && error.status < 500 ? "not-run" : "unknown",
      message: messageOf(error),
    }),
  );
  const isStopped = result.outcome === "unknown" && stop.aborted;
  return isStopped
    ? { outcome: "stopped", processState: mayStillRun("the container has no shell to end it with") }
    : result;
}

/**
 * Runs a command at most once. It runs under a shell that can stop it, or directly if the container has no
 * shell.
 */
export async function runCommand(client: Client, command: PodCommand): Promise<CommandResult> {
  const { stop } = command;
  for (let attempt = 1; !stop.aborted; attempt++) {
    const ending = await runUnderGuard(client, command);
    if (!("notSent" in ending)) return ending;
    const { notSent } = ending;
    if (stop.aborted) break;
    const result = notSent instanceof Error ? undefined : (notSent as ExecResult);
    // Exit code 0 without `readyLine` means that the connection was cut, not that the shell is missing.
    const lacksShell =
      result?.outcome === "not-run" || (result?.outcome === "exited" && result.exitCode !== 0);
    const message = (notSent as { message?: string }).message ?? "the shell ended";
    if (attempt === maxAttempts || hasStatus(notSent, 403, 404)) return { outcome: "not-run", message };
    if (!lacksShell) await pause(backoffMs(attempt, 500, 4_000), stop);
    if (!(await command.isStillThere()))
      return { outcome: "not-run", message: `its pod cannot be reached: ${message}` };
    if (lacksShell && !stop.aborted) return runWithoutShell(client, command);
  }
  return { outcome: "stopped", processState: notStarted };
}

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * The text to send to a shell, for a script with these arguments and variables. It is one `{ }` group, so a shell that
 * receives only part of it runs nothing.
 */
export function scriptText(
  body: string,
  command: string[],
  variables: Record<string, string | number | undefined>,
): string {
  const settings = Object.entries(variables).flatMap(([name, value]) =>
    value === undefined ? [] : [`muster_${name}=${quote(String(value))}`],
  );
  return `{ set -- ${command.map(quote).join(" ")}\n${settings.join(" ")}\n${body}}\n`;
}
