import { PassThrough, type Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { backoffMs, pause } from "../../../kube/backoff.ts";
import type { Client } from "../../../kube/client.ts";
import { hasStatus, isTransient } from "../../../kube/errors.ts";
import { exec } from "../../../kube/exec.ts";
import type { Pod } from "../../../kube/objects.ts";
import type { Meter } from "../../../terminal/meter.ts";
import { labels, paths } from "../../api/names.ts";
import { agentCommand, mayBeRunning } from "../pod-agent.ts";
import { archiveOf } from "./archive.ts";
import { DamagedError, fromBlocks, toBlocks } from "./blocks.ts";
import listingScript from "./listing.sh";
import type { Upload } from "./pack.ts";
import { bytesOf } from "./raw-names.ts";
import readScript from "./read-files.sh";

/** The pod has ended or is gone, and its files with it. */
export class PodGoneError extends Error {}

const tries = 8;
const pingMs = 10_000;
const pieceBytes = 2 ** 18;
const maximumRemarkBytes = 2 ** 24;
/** Runs the script that its input starts with. As an argument, the script would make the URL too long for a proxy. */
const runInput = ["/bin/bash", "-pc", 'IFS= read -r -d "" script && eval "$script"', "muster"];

/** Copies files to and from one pod, through `pod/files/transfer.sh` and `read-files.sh`. A transfer that is cut is tried again. */
export class PodTransfer {
  constructor(
    private readonly client: Client,
    readonly pod: Pod,
    private readonly signal: AbortSignal,
  ) {}

  /** Runs `transfer.sh` once. */
  async run(args: string[], onStdout: (data: Buffer) => void, stdin?: Readable): Promise<void> {
    await this.#exec(agentCommand(this.pod, ...args).command, onStdout, stdin);
  }

  /** Resolves with what the command wrote to standard error, with one character for each byte. */
  async #exec(command: string[], onStdout: (data: Buffer) => void, stdin?: Readable): Promise<string> {
    const failed = new AbortController();
    stdin?.on("error", (error) => failed.abort(error));
    const signal = AbortSignal.any([this.signal, failed.signal]);
    let stderr = "";
    const onStderr = (data: Buffer): void => {
      stderr += data.toString("latin1");
      if (stderr.length > maximumRemarkBytes) failed.abort(new Error(stderr.slice(0, stderr.indexOf("\n"))));
    };
    const options = {
      container: this.pod.metadata.labels?.[labels.cluster] ?? "",
      command,
      stdin,
      onStdout,
      onStderr,
      signal,
      pingMs,
    };
    const result = await exec(this.client, this.pod, { ...options, leavesInputOpen: true });
    signal.throwIfAborted();
    if (result.outcome !== "exited") throw new DamagedError(result.message);
    if (result.exitCode === 0) return stderr;
    if (result.exitCode === 4) throw new PodGoneError("it cannot store the upload");
    if (result.exitCode === 1) throw new Error(Buffer.from(stderr.split("\n")[0]!, "latin1").toString());
    throw new DamagedError("the transfer was cut short");
  }

  /** Runs `attempt` until it is not cut. It throws a `PodGoneError` if the pod has ended. */
  async retrying<T>(attempt: () => Promise<T>): Promise<T> {
    for (let count = 1; ; count++) {
      try {
        return await attempt();
      } catch (error) {
        this.signal.throwIfAborted();
        if (!(error instanceof DamagedError || isTransient(error) || hasStatus(error, 400, 404))) throw error;
        await pause(backoffMs(count, 300, 10_000), this.signal);
        if (!(await mayBeRunning(this.client, this.pod)))
          throw new PodGoneError("it has ended", { cause: error });
        if (count === tries) throw error;
      }
    }
  }

  /** Runs one of the script's commands that only prints something. */
  ask(...args: string[]): Promise<string> {
    return this.retrying(async () => {
      const chunks: Buffer[] = [];
      await this.run(args, (data) => chunks.push(data));
      return Buffer.concat(chunks).toString();
    });
  }

  /** Sends files once the script asks for them. Resolves with whether it did. */
  send(args: string[], upload: Upload, openMeter: () => Meter): Promise<boolean> {
    return this.retrying(async () => {
      // The next block is read and summed while this one is sent.
      const stdin = new PassThrough({ writableHighWaterMark: 8 * 2 ** 20 });
      let meter: Meter | undefined;
      let sent = 0;
      async function* measured(blocks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
        for await (const piece of blocks) {
          yield piece;
          [sent, meter!.done] = [sent + piece.length, meter!.done + piece.length];
        }
      }
      const start = (): void => {
        if (meter) return;
        meter = openMeter();
        // A failure destroys `stdin`, and so reaches `run`.
        pipeline(toBlocks(archiveOf(upload)), measured, stdin).catch(() => undefined);
      };
      try {
        await this.run(args, start, stdin);
        return !!meter;
      } catch (error) {
        if (meter) meter.done -= sent;
        throw error;
      } finally {
        stdin.destroy();
      }
    });
  }

  /** Runs a command of `read-files.sh` once. Resolves with what `consume` made of the answer, and with the remarks. */
  async read<T>(
    args: string[],
    items: string[],
    consume: (answer: AsyncIterable<Buffer>) => Promise<T>,
  ): Promise<[T, string]> {
    const [stdin, stdout] = [new PassThrough(), new PassThrough({ objectMode: true })];
    const list = Buffer.concat(items.map((item) => bytesOf(`${item}\0`)));
    stdin.write(`${listingScript}${readScript}\0`);
    for (let at = 0; at < list.length; at += pieceBytes) stdin.write(list.subarray(at, at + pieceBytes));
    const command = [...runInput, paths.entrypoint, String(list.length), ...args];
    const running = this.#exec(command, (data) => stdout.write(data), stdin);
    void running.catch(() => undefined).then(() => stdout.end());
    async function* answer(): AsyncGenerator<Buffer> {
      for await (const arrival of fromBlocks(stdout)) {
        if ("block" in arrival) {
          yield arrival.block;
          stdin.write("\n");
        } else if (arrival.line === "end") return;
      }
      await running;
      throw new DamagedError("the transfer was cut short");
    }
    try {
      const value = await consume(answer());
      stdin.end("done\n");
      return [value, await running];
    } catch (error) {
      stdin.destroy(error as Error);
      throw error;
    }
  }
}
