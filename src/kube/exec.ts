import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import WebSocket from "ws";
import type { Client } from "./client.ts";
import { ApiError, ConnectionError } from "./errors.ts";
import type { KubeObject } from "./objects.ts";
import { pathOf, pods } from "./resources.ts";

export interface ExecOptions {
  container: string;
  command: string[];
  stdin?: Readable;
  onStdout: (data: Buffer) => void;
  onStderr: (data: Buffer) => void;
  /** Asks for a terminal. It is called once, with the function that sets the terminal's size. */
  terminal?: (resize: (columns: number, rows: number) => void) => void;
  /** Drops the connection, which does not end the process. */
  signal?: AbortSignal;
  /** Pings this often, and drops a connection that is silent for three pings. Unread input delays the answers. */
  pingMs?: number;
}

export type ExecResult =
  { outcome: "exited"; exitCode: number } | { outcome: "not-run" | "unknown"; message: string };

interface Verdict {
  status: string;
  message?: string;
  details?: { causes?: { reason?: string; message?: string }[] };
}

const channel = { stdin: 0, stdout: 1, stderr: 2, verdict: 3, resize: 4, close: 255 };

/** Any other error may have come while the command ran. */
const startFailure =
  /failed to (start|create) exec|OCI runtime exec failed|container not found|container is (in \w+ state|not created or running)/i;

function resultOf(verdictText: string): ExecResult {
  let verdict: Verdict;
  try {
    verdict = JSON.parse(verdictText) as Verdict;
  } catch {
    return { outcome: "unknown", message: "the connection closed before the command's result arrived" };
  }
  if (verdict.status === "Success") return { outcome: "exited", exitCode: 0 };
  const code = verdict.details?.causes?.find((cause) => cause.reason === "ExitCode")?.message;
  if (code) return { outcome: "exited", exitCode: Number(code) };
  const message = verdict.message ?? "the command gave no result";
  return { outcome: startFailure.test(message) ? "not-run" : "unknown", message };
}

function dropWhenSilent(socket: WebSocket, pingMs: number): void {
  let unanswered = 0;
  const heard = (): void => void (unanswered = 0);
  const timer = setInterval(() => (unanswered++ < 3 ? socket.ping() : socket.terminate()), pingMs);
  socket
    .on("pong", heard)
    .on("message", heard)
    .on("close", () => clearInterval(timer));
}

/** Runs a command in a container. The socket is never paused: a slow reader loses the end of the output. */
export async function exec(client: Client, pod: KubeObject, options: ExecOptions): Promise<ExecResult> {
  const { container, command, stdin, terminal, signal, pingMs } = options;
  const query = { container, command, stdin: !!stdin, stdout: true, stderr: !terminal, tty: !!terminal };
  const url = client.transport.url(pathOf(pods, { ...pod.metadata, subresource: "exec" }), query);
  client.transport.hooks.beforeWrite?.();
  const socket = new WebSocket(url, "v5.channel.k8s.io", {
    ...(await client.transport.credentials.access()),
    handshakeTimeout: 30_000,
  });
  const send = (id: number, data: Buffer, sent?: () => void): void =>
    socket.send(Buffer.concat([Buffer.of(id), data]), sent);

  return new Promise((resolve, reject) => {
    let verdict = "";
    let opened = false;
    const drop = (): void => socket.terminate();
    signal?.addEventListener("abort", drop);
    socket.on("open", () => {
      opened = true;
      if (signal?.aborted) return drop();
      if (pingMs) dropWhenSilent(socket, pingMs);
      terminal?.((Width, Height) => send(channel.resize, Buffer.from(JSON.stringify({ Width, Height }))));
      stdin?.on("data", (data: Buffer) => {
        stdin.pause();
        send(channel.stdin, data, () => stdin.resume());
      });
      stdin?.on("end", () => send(channel.close, Buffer.of(channel.stdin)));
    });
    socket.on("message", (frame: Buffer) => {
      const data = frame.subarray(1);
      if (frame[0] === channel.stdout) options.onStdout(data);
      if (frame[0] === channel.stderr) options.onStderr(data);
      if (frame[0] === channel.verdict) verdict += data.toString();
    });
    socket.on("unexpected-response", (_request, response) => {
      void text(response)
        .then((body) => reject(ApiError.fromResponse(response.statusCode ?? 0, body)), reject)
        .finally(drop);
    });
    socket.on("error", (error) => {
      if (!opened) reject(new ConnectionError(url.origin, error));
    });
    socket.on("close", () => {
      signal?.removeEventListener("abort", drop);
      resolve(resultOf(verdict));
    });
  });
}
