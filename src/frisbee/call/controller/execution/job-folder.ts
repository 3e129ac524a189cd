import { Readable } from "node:stream";
import type { Client } from "../../../../kube/client.ts";
import { messageOf } from "../../../../kube/errors.ts";
import { type ExecResult, exec } from "../../../../kube/exec.ts";
import type { KubeObject } from "../../../../kube/objects.ts";
import { pingMs, scriptText } from "./command.ts";
import durable from "./durable.sh";
import { MarkedStreams, type OutputHandlers } from "./marker.ts";

/** Where a durable job keeps its output and its exit code. */
export interface JobFolder {
  client: Client;
  pod: KubeObject;
  container: string;
  call: KubeObject;
  index: number;
  /** With `retryUnknown`, the number of a try after the first. Each has a folder of its own, since the last may be lost. */
  claimedTry?: number;
  /** The first place to try for the folder. */
  folder?: string;
}

export interface FolderRequest extends Partial<OutputHandlers> {
  action: "create" | "start" | "await" | "stop" | "follow" | "clean";
  signal: AbortSignal;
  command?: string[];
  variables?: Record<string, string | number | undefined>;
}

const ignore = (): void => undefined;

/** Runs one action of durable.sh. Resolves with its report, or else with how the exec ended. */
export async function askFolder(
  { client, pod, container, call, index, claimedTry, folder }: JobFolder,
  { action, signal, command = [], variables, onStdout = ignore, onStderr = ignore }: FolderRequest,
): Promise<string | ExecResult> {
  const streams = new MarkedStreams({ onStdout, onStderr });
  const reported = new AbortController();
  const take = (stream: "stdout" | "stderr") => (data: Buffer) => {
    streams.write(stream, data);
    if (streams.report) reported.abort();
  };
  const id = `${call.metadata.uid}-${index + 1}${claimedTry ? `-${claimedTry}` : ""}`;
  const text = scriptText(durable, command, { ...variables, action, id, folder, marker: streams.marker });
  const result = await exec(client, pod, {
    container,
    command: ["sh"],
    stdin: Readable.from([Buffer.from(text)]),
    onStdout: take("stdout"),
    onStderr: take("stderr"),
    signal: AbortSignal.any([signal, reported.signal]),
    pingMs,
  }).catch((error: unknown): ExecResult => ({ outcome: "unknown", message: messageOf(error) }));
  streams.flush();
  return streams.report ?? result;
}
