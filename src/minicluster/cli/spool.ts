import { PassThrough } from "node:stream";
import { backoffMs, pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus, isTransient, messageOf } from "../../kube/errors.ts";
import { exec } from "../../kube/exec.ts";
import type { Pod } from "../../kube/objects.ts";
import { encodeFrame } from "../../protocol/frames.ts";
import type {
  LineCountAnswer,
  LineCountRequest,
  OutputRequest,
  ReaderMessage,
  SpoolRecord,
} from "../../protocol/output.ts";
import type { Stream } from "../../terminal/printer.ts";
import { agentCommand, bridgeReader, mayBeRunning } from "./pod-agent.ts";

export interface SpoolSink {
  /** Names this reader's lease. A name that starts with `run-` is the reader that the lead was told to expect. */
  id: string;
  signal: AbortSignal;
  /** While this is false, nothing more is acknowledged, so that the lead soon waits. */
  hasRoom: () => boolean;
  /** Whether to stop where the spool now ends. */
  isSnapshot?: boolean;
  onOutput: (stream: Stream, bytes: Buffer, task: number | undefined) => void;
  /** Is called at the start of each segment. `isNext` is false if whole segments were dropped before it. */
  onSegment: (start: SpoolRecord & { type: "segment" }, isNext: boolean) => void;
}

/** Unless the spool was read to its close, the rest is in the container's log. `problem` is set if the user can act on it. */
export interface SpoolEnd {
  isClosed: boolean;
  problem?: string;
}

/** How often the reader looks whether it has room again, and how often it renews its lease if nothing has changed. */
const lookMs = 1000;
const renewLeaseMs = 4000;
/** Three unanswered pings must leave time to connect again within the lease, which lasts 30 seconds. */
const pingMs = 4000;
const firstConnectionTries = 4;

/** The number of lines that a running lead has written. It is unknown without the right to exec. */
export async function linesSoFar(client: Client, pod: Pod): Promise<number | undefined> {
  const [stdin, done] = [new PassThrough(), new AbortController()];
  const read = bridgeReader<LineCountAnswer>();
  let lines: number | undefined;
  const onStdout = (data: Buffer): void => {
    lines ??= read(data)[0]?.lines;
    if (lines !== undefined) stdin.end();
  };
  stdin.write(encodeFrame({ type: "line-count" } satisfies LineCountRequest));
  const counting = exec(client, pod, {
    ...agentCommand(pod, "bridge"),
    stdin,
    onStdout,
    onStderr: () => undefined,
    signal: done.signal,
  });
  await Promise.race([counting.catch(() => undefined), pause(5000, done.signal)]);
  done.abort();
  return lines;
}

/** Reads a running lead's spool over exec, and goes on from the same record if the connection is cut. */
export class SpoolReader {
  /** The segment that is being read, and how many of its records have been passed on. */
  #segment = -1;
  #records = 0;
  /** How many records this connection will send again. */
  #repeats = 0;
  #acknowledged = 0;
  #end: SpoolEnd | undefined;

  constructor(
    private readonly client: Client,
    private readonly pod: Pod,
    private readonly sink: SpoolSink,
  ) {}

  async read(): Promise<SpoolEnd> {
    const { signal } = this.sink;
    for (let tries = 1; !signal.aborted; tries++) {
      const [segment, records] = [this.#segment, this.#records];
      const error = await this.#connect().catch((error: unknown) => error);
      if (this.#end) return this.#end;
      if (signal.aborted || !(await mayBeRunning(this.client, this.pod))) break;
      const isNew = this.#segment < 0;
      if (hasStatus(error, 403) || (isNew && error && !isTransient(error)))
        return { isClosed: false, problem: messageOf(error) };
      if (isNew && tries >= firstConnectionTries)
        return { isClosed: false, problem: error ? messageOf(error) : undefined };
      if (segment !== this.#segment || records !== this.#records) tries = 0;
      await pause(backoffMs(tries, 100, 3000), signal);
    }
    return { isClosed: false };
  }

  async #connect(): Promise<void> {
    const { id, signal, hasRoom, isSnapshot } = this.sink;
    const stdin = new PassThrough();
    const parse = bridgeReader<SpoolRecord>();
    const send = (message: OutputRequest | ReaderMessage): void =>
      void (stdin.writable && stdin.write(encodeFrame(message)));
    const closing = new AbortController();
    const hasLeft = new Promise<undefined>((resolve) => (closing.signal.onabort = () => resolve(undefined)));
    let sent = { segment: -1, at: 0 };
    const acknowledge = (): void => {
      if (hasRoom()) this.#acknowledged = Math.max(0, this.#segment);
      if (sent.segment === this.#acknowledged && Date.now() < sent.at + renewLeaseMs) return;
      sent = { segment: this.#acknowledged, at: Date.now() };
      send({ type: "need", segment: sent.segment });
    };
    /** Releases the lease, so that the lead does not wait for a reader that has gone. */
    const leave = (): void => {
      send({ type: "done" });
      stdin.end();
      setTimeout(() => closing.abort(), 2000).unref();
    };
    const onStdout = (data: Buffer): void => {
      for (const entry of parse(data)) {
        if (this.#end || signal.aborted) return;
        this.#take(entry);
        if (this.#end) leave();
        else if (entry.type === "segment") acknowledge();
      }
    };
    const timer = setInterval(acknowledge, lookMs);
    signal.addEventListener("abort", leave);
    try {
      send({ type: "output", reader: id, segment: Math.max(0, this.#segment), isSnapshot });
      const command = { ...agentCommand(this.pod, "bridge"), leavesInputOpen: true };
      const options = { stdin, onStdout, onStderr: () => undefined, signal: closing.signal, pingMs };
      const result = await Promise.race([exec(this.client, this.pod, { ...command, ...options }), hasLeft]);
      // The pod has no agent, as one of an earlier version has not, or the container was killed.
      if (result?.outcome === "exited" && result.exitCode !== 0) this.#end ??= { isClosed: false };
    } finally {
      clearInterval(timer);
      signal.removeEventListener("abort", leave);
    }
  }

  #take(entry: SpoolRecord): void {
    switch (entry.type) {
      case "output":
        if (this.#repeats-- > 0) return;
        this.#records++;
        return this.sink.onOutput(
          entry.stream,
          Buffer.from(entry.bytes.buffer, entry.bytes.byteOffset, entry.bytes.length),
          entry.task,
        );
      case "segment":
        if (entry.number !== this.#segment) {
          this.sink.onSegment(entry, entry.number === this.#segment + 1);
          this.#segment = entry.number;
          this.#records = 0;
        }
        this.#repeats = this.#records;
        return;
      case "closed":
        this.#end = { isClosed: true };
        return;
      case "failed":
        this.#end = { isClosed: false, problem: "the lead cannot write to its disk" };
    }
  }
}
