import { randomUUID } from "node:crypto";
import { PassThrough } from "node:stream";
import { backoffMs, pause } from "../../../../kube/backoff.ts";
import type { Client } from "../../../../kube/client.ts";
import { ApiError, hasStatus, messageOf } from "../../../../kube/errors.ts";
import { type ExecOptions, type ExecResult, exec } from "../../../../kube/exec.ts";
import type { KubeObject } from "../../../../kube/objects.ts";
import guard from "./guard.sh";
import { MarkerFilter } from "./marker.ts";

export interface PodCommand extends Pick<ExecOptions, "container" | "command" | "onStdout" | "onStderr"> {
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

const mayStillRun = (why: string): string => `the process may still be running, since ${why}`;

/** Covers guard.sh's three seconds between SIGTERM and SIGKILL, and the time for its exit code to arrive. */
const stopTimeoutMs = 6_000;
const pingMs = 15_000;
const maxAttempts = 4;
const readyLine = "muster-ready\n";

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * The text to send to the shell. It is one `{ }` group, so a shell that receives only part of it runs
 * nothing.
 */
function script({ command, mergeStderr }: PodCommand, successMarker: string): string {
  const settings = `muster_errors=${mergeStderr ? 1 : 4} muster_marker=${successMarker}`;
  return `{ set -- ${command.map(quote).join(" ")}\n${settings}\n${guard}}\n`;
}

/**
 * Runs the command under guard.sh. The command is sent only after the shell has echoed `readyLine`. A failure
 * before that has run nothing, so it is returned as `notSent` and can be retried.
 */
async function runUnderGuard(
  client: Client,
  command: PodCommand,
): Promise<CommandResult | { notSent: unknown }> {
  const { pod, container, stop } = command;
  const successMarker = randomUUID();
  const output = new MarkerFilter(`${successMarker}\n`, command.onStdout);
  const stdin = new PassThrough();
  const disconnect = new AbortController();
  let received = "";
  let isSent = false;
  let timer = setTimeout(() => disconnect.abort(), 60_000);
  const onStop = (): void => {
    stdin.end();
    clearTimeout(timer);
    timer = setTimeout(() => disconnect.abort(), isSent ? stopTimeoutMs : 0);
  };
  const onStdout = (data: Buffer): void => {
    if (isSent) return output.write(data);
    received = (received + data.toString()).slice(-readyLine.length);
    if (received !== readyLine || stop.aborted) return;
    isSent = true;
    clearTimeout(timer);
    stdin.write(script(command, successMarker));
  };
  const onStderr = (data: Buffer): void => void (isSent && command.onStderr(data));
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
    if (result.outcome === "exited" && result.exitCode === 0 && output.isSeen) return result;
    const hasFailed = result.outcome === "exited" && result.exitCode !== 0;
    if (stop.aborted) {
      const processState = hasFailed
        ? "its process group was ended"
        : mayStillRun("its end was not confirmed");
      return { outcome: "stopped", processState };
    }
    if (hasFailed || result.outcome === "unknown") return result;
    return { outcome: "unknown", message: "the stream ended before the command's result arrived" };
  } catch (error) {
    return { notSent: error };
  } finally {
    output.flush();
    clearTimeout(timer);
    stop.removeEventListener("abort", onStop);
  }
}

async function runWithoutShell(client: Client, command: PodCommand): Promise<CommandResult> {
  const { pod, stop, mergeStderr, onStdout } = command;
  const onStderr = mergeStderr ? onStdout : command.onStderr;
  const result = await exec(client, pod, { ...command, onStderr, signal: stop, pingMs }).catch(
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
  if (command.command.some((word) => word.includes("\0")))
    return { outcome: "not-run", message: "an argument holds a NUL character" };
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
  return { outcome: "stopped", processState: "its command had not started" };
}
