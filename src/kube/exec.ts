import type { Readable } from "node:stream";
import type { Client } from "./client.ts";
import type { RequestAuth } from "./credentials.ts";
import { closeWhenUnresponsive, pingWhenIdle } from "./exec-pings.ts";
import type { KubeObject } from "./objects.ts";
import { podSocket } from "./pod-socket.ts";

export interface ExecOptions {
  container: string;
  command: string[];
  stdin?: Readable;
  /**
   * Set this if the command need not see the end of its input. The exec then uses an older protocol, which the API
   * server passes on without the work of translating it.
   */
  leavesInputOpen?: boolean;
  onStdout: (data: Buffer) => void;
  onStderr: (data: Buffer) => void;
  /** Set this to allocate a TTY. It is called once, with a function that resizes the TTY. */
  terminal?: (resize: (columns: number, rows: number) => void) => void;
  /** Aborting closes the connection. That does not end the process in the container. */
  signal?: AbortSignal;
  /**
   * Set this to notice a dead connection. It is the interval between pings, and the connection is closed after three
   * pings with no response, unless input was sent meanwhile.
   */
  pingMs?: number;
}

export type ExecResult =
  { outcome: "exited"; exitCode: number } | { outcome: "not-run" | "unknown"; message: string };

/** The `Status` object that the server sends when an exec ends. */
interface ExecStatus {
  status: string;
  message?: string;
  details?: { causes?: { reason?: string; message?: string }[] };
}

/** The largest message that is sent. The API server copies a long message many times over while it reads it. */
const messageBytes = 40_000;

const channel = { stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255 };

/**
 * The container runtime's errors that prove that a command never started. Any other may have come while it
 * ran.
 */
const startFailure =
  /failed to (start|create) exec|OCI runtime exec failed|container not found|container is (in \w+ state|not created or running)/i;

function resultOf(statusText: string): ExecResult {
  let status: ExecStatus;
  try {
    status = JSON.parse(statusText) as ExecStatus;
  } catch {
    return { outcome: "unknown", message: "the connection closed before the command's result arrived" };
  }
  if (status.status === "Success") return { outcome: "exited", exitCode: 0 };
  const code = status.details?.causes?.find((cause) => cause.reason === "ExitCode")?.message;
  if (code) return { outcome: "exited", exitCode: Number(code) };
  const message = status.message ?? "the command gave no result";
  return { outcome: startFailure.test(message) ? "not-run" : "unknown", message };
}

/**
 * Runs a command in a container. Output has no backpressure, because Kubernetes drops the end of the output
 * if the socket is read slowly.
 */
export function exec(client: Client, pod: KubeObject, options: ExecOptions): Promise<ExecResult> {
  return client.transport.authenticated((auth) => connect(client, pod, options, auth), options.signal);
}

/** Makes one attempt. If the server refuses it, no input has been read, so it can be repeated. */
function connect(
  client: Client,
  pod: KubeObject,
  options: ExecOptions,
  auth: RequestAuth,
): Promise<ExecResult> {
  const { container, command, stdin, terminal, signal, pingMs, leavesInputOpen } = options;
  const query = { container, command, stdin: !!stdin, stdout: true, stderr: !terminal, tty: !!terminal };
  const version = leavesInputOpen ? 4 : 5;
  return new Promise((resolve, onRefusal) => {
    const socket = podSocket(client, pod, { subresource: "exec", query, version, auth, onRefusal });
    const send = (id: number, data: Buffer, sent?: (error?: Error) => void): void =>
      socket.send(Buffer.concat([Buffer.of(id), data]), sent);
    let statusText = "";
    const disconnect = (): void => socket.terminate();
    signal?.addEventListener("abort", disconnect);
    socket.on("open", () => {
      if (signal?.aborted) return disconnect();
      if (!pingMs) pingWhenIdle(socket);
      const noteLife = pingMs ? closeWhenUnresponsive(socket, pingMs) : undefined;
      terminal?.((Width, Height) => send(channel.resize, Buffer.from(JSON.stringify({ Width, Height }))));
      stdin?.on("data", (data: Buffer) => {
        stdin.pause();
        const lastAt = Math.floor((data.length - 1) / messageBytes) * messageBytes;
        for (let at = 0; at < lastAt; at += messageBytes)
          send(channel.stdin, data.subarray(at, at + messageBytes));
        send(channel.stdin, data.subarray(lastAt), (error) => {
          if (error) return;
          // A short message only reaches this machine's buffer, so sending it does not show that the connection is
          // alive.
          if (data.length >= 65_536) noteLife?.();
          stdin.resume();
        });
      });
      if (!leavesInputOpen) stdin?.on("end", () => send(channel.close, Buffer.of(channel.stdin)));
    });
    socket.on("message", (frame: Buffer) => {
      const data = frame.subarray(1);
      // The server opens with an empty message.
      if (data.length === 0) return;
      if (frame[0] === channel.stdout) options.onStdout(data);
      if (frame[0] === channel.stderr) options.onStderr(data);
      if (frame[0] === channel.status) statusText += data.toString();
    });
    socket.on("close", () => {
      signal?.removeEventListener("abort", disconnect);
      resolve(resultOf(statusText));
    });
  });
}
