import { randomUUID } from "node:crypto";
import { PassThrough } from "node:stream";
import { backoffMs, pause } from "../../../../kube/backoff.ts";
import type { Client } from "../../../../kube/client.ts";
import { ApiError, hasStatus, messageOf } from "../../../../kube/errors.ts";
import { type ExecOptions, type ExecResult, exec } from "../../../../kube/exec.ts";
import type { KubeObject } from "../../../../kube/objects.ts";
import guard from "./guard.sh";
import { MarkerFilter } from "./marker.ts";

export interface Command extends Pick<ExecOptions, "container" | "command" | "onStdout" | "onStderr"> {
  pod: KubeObject;
  mergeStderr?: boolean;
  /** Asks for the process to be ended. */
  stop: AbortSignal;
  /** Whether the pod is still the one that was meant. It is asked before each further attempt to connect. */
  isStillThere: () => Promise<boolean>;
}

export type Ending = ExecResult | { outcome: "stopped"; fate: string };

const survives = (why: string): string => `the process may still be running, since ${why}`;

/** The shell's three seconds between SIGTERM and SIGKILL, and time for the news to travel. */
const stopPatienceMs = 6_000;
const pingMs = 15_000;
const attempts = 4;
const greeting = "muster-ready\n";

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** One compound command, so that a shell that gets only part of it runs none of it. */
function script({ command, mergeStderr }: Command, proof: string): string {
  const settings = `muster_errors=${mergeStderr ? 1 : 4} muster_proof=${proof}`;
  return `{ set -- ${command.map(quote).join(" ")}\n${settings}\n${guard}}\n`;
}

/** The command is sent only once the shell has answered, so any failure before that is known to have run nothing. */
async function runGuarded(client: Client, command: Command): Promise<Ending | { unsent: unknown }> {
  const { pod, container, stop } = command;
  const proof = randomUUID();
  const output = new MarkerFilter(`${proof}\n`, command.onStdout);
  const stdin = new PassThrough();
  const drop = new AbortController();
  let heard = "";
  let isSent = false;
  let timer = setTimeout(() => drop.abort(), 60_000);
  const onStop = (): void => {
    stdin.end();
    clearTimeout(timer);
    timer = setTimeout(() => drop.abort(), isSent ? stopPatienceMs : 0);
  };
  const onStdout = (data: Buffer): void => {
    if (isSent) return output.write(data);
    heard = (heard + data.toString()).slice(-greeting.length);
    if (heard !== greeting || stop.aborted) return;
    isSent = true;
    clearTimeout(timer);
    stdin.write(script(command, proof));
  };
  const onStderr = (data: Buffer): void => void (isSent && command.onStderr(data));
  stdin.write(`echo ${greeting}`);
  stop.addEventListener("abort", onStop);
  try {
    const options = { container, command: ["sh"], stdin, onStdout, onStderr, signal: drop.signal, pingMs };
    const result = await exec(client, pod, options);
    if (!isSent) return { unsent: result };
    if (result.outcome === "exited" && result.exitCode === 0 && output.isSeen) return result;
    const hasFailed = result.outcome === "exited" && result.exitCode !== 0;
    if (stop.aborted) {
      const fate = hasFailed ? "its process group was ended" : survives("its end was not confirmed");
      return { outcome: "stopped", fate };
    }
    if (hasFailed || result.outcome === "unknown") return result;
    return { outcome: "unknown", message: "the stream ended before the command's result arrived" };
  } catch (error) {
    return { unsent: error };
  } finally {
    output.flush();
    clearTimeout(timer);
    stop.removeEventListener("abort", onStop);
  }
}

async function runBare(client: Client, command: Command): Promise<Ending> {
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
    ? { outcome: "stopped", fate: survives("the container has no shell to end it with") }
    : result;
}

/** Runs a command at most once: under a shell that can stop it, or bare where the container has none. */
export async function runCommand(client: Client, command: Command): Promise<Ending> {
  const { stop } = command;
  if (command.command.some((word) => word.includes("\0")))
    return { outcome: "not-run", message: "an argument holds a NUL character" };
  for (let attempt = 1; !stop.aborted; attempt++) {
    const ending = await runGuarded(client, command);
    if (!("unsent" in ending)) return ending;
    const { unsent } = ending;
    if (stop.aborted) break;
    const result = unsent instanceof Error ? undefined : (unsent as ExecResult);
    // A success with no greeting is an exec that was cut.
    const lacksShell =
      result?.outcome === "not-run" || (result?.outcome === "exited" && result.exitCode !== 0);
    const message = (unsent as { message?: string }).message ?? "the shell ended";
    if (attempt === attempts || hasStatus(unsent, 403, 404)) return { outcome: "not-run", message };
    if (!lacksShell) await pause(backoffMs(attempt, 500, 4_000), stop);
    if (!(await command.isStillThere()))
      return { outcome: "not-run", message: `its pod cannot be reached: ${message}` };
    if (lacksShell && !stop.aborted) return runBare(client, command);
  }
  return { outcome: "stopped", fate: "its command had not started" };
}
