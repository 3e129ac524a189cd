import { constants } from "node:os";
import { PassThrough } from "node:stream";
import { backoffMs, pause } from "../../../../kube/backoff.ts";
import { isTransient } from "../../../../kube/errors.ts";
import type { JobResult } from "../../../../protocol/standing.ts";
import { LineFilter } from "../../line-filter.ts";
import { mayBeRunning } from "../../pod-agent.ts";
import type { ReadOptions } from "../job-queue.ts";
import script from "./read-job.sh";
import type { FluxSession } from "./session.ts";

/** An entry of one of a job's event logs, with the fields that are read here. */
interface JobEvent {
  name: string;
  context?: Partial<Record<"stream" | "rank" | "data" | "encoding" | "message" | "type" | "note", string>> &
    Partial<Record<"repeat" | "status" | "severity", number>>;
}

/** The line that `tasks.lua` logs for the first task of a pod that fails. */
const failedTask = /muster: task (\d+) in pod (\S+) ended with (\d+)/;

function describeExit(code: number): string {
  const signal = Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0];
  return signal ? `was killed by ${signal}` : `exited with ${code}`;
}

/** Prints the output of one Flux job. If the connection is cut, it goes on from the same event. */
export class JobReader {
  readonly #filter: LineFilter;
  #printed = 0;
  #hasSaidQueued = false;
  #isDone = false;
  #status: number | undefined;
  #exception: string | undefined;
  #failure: JobResult | undefined;

  constructor(
    private readonly session: FluxSession,
    /** The job may still be on its way. If its submission fails, so does the reading. */
    private readonly id: string | Promise<string>,
    private readonly options: ReadOptions,
  ) {
    const { task, label, printer } = options;
    this.#filter = new LineFilter({ task, label }, (stream, bytes) => printer.write(stream, bytes));
  }

  /** Resolves with how the job ended, if it was followed to its end. */
  async read(): Promise<JobResult | undefined> {
    const { signal } = this.options;
    const { client, lead } = this.session;
    for (let tries = 1; !signal.aborted; tries++) {
      await this.#connect().catch((error: unknown) => {
        if (!isTransient(error)) throw error;
      });
      if (this.#isDone) return this.options.follow ? this.#result() : undefined;
      await pause(backoffMs(tries, 200, 5000), signal);
      if (!signal.aborted && !(await mayBeRunning(client, lead)))
        throw new Error(`the lead has gone, so it is not known how job ${await this.id} ended`);
    }
    return undefined;
  }

  #result(): JobResult {
    if (this.#failure) return this.#failure;
    const status = this.#status ?? 0;
    const exitCode = status % 128 === 0 ? status >> 8 : 128 + (status % 128);
    // Tasks that were stopped may all have exited with 0. That is not a success.
    if (this.#exception) return { exitCode: 1, message: this.#exception };
    return { exitCode, message: `the work ${describeExit(exitCode)}` };
  }

  async #connect(): Promise<void> {
    const { follow, signal } = this.options;
    const stdin = new PassThrough();
    Promise.resolve(this.id).then(
      (id) => stdin.write(`${id}\n`),
      () => stdin.end(),
    );
    let [rest, errors, seen] = ["", "", 0];
    const onStdout = (data: Buffer): void => {
      const lines = (rest + data.toString("latin1")).split("\n");
      rest = lines.pop()!;
      for (const line of lines.filter((each) => each.startsWith("{"))) {
        const event = JSON.parse(Buffer.from(line, "latin1").toString()) as JobEvent;
        if (event.name !== "data" && event.name !== "log") this.#takeNews(event);
        else if (++seen > this.#printed) this.#takeOutput(event);
      }
      if (this.#isDone) stdin.end();
    };
    const onStderr = (data: Buffer): void => void (errors += data.toString());
    const words = ["/bin/bash", "-pc", script, follow ? "follow" : "print"];
    const result = await this.session.exec(words, { stdin, onStdout, onStderr, signal, pingMs: 10_000 });
    if (!this.#isDone && result.outcome === "exited" && result.exitCode < 128)
      throw new Error(`job ${await this.id} cannot be read: ${errors.trim()}`);
  }

  #takeOutput({ name, context = {} }: JobEvent): void {
    const { stream, rank, data = "", encoding, repeat = 1, message = "" } = context;
    this.#printed++;
    if (name === "data") {
      const bytes = Buffer.from(data, encoding === "base64" ? "base64" : "utf8");
      const number = stream === "stderr" && !this.options.isMerged ? 2 : 1;
      for (let count = 0; count < repeat; count++)
        this.#filter.add(number, bytes, Number.parseInt(rank ?? "", 10));
      return;
    }
    const [, task, pod, code] = failedTask.exec(message) ?? [];
    if (!task) return this.options.printer.notice(`Flux says: ${message}`);
    this.#failure ??= {
      exitCode: Number(code),
      message: `task ${task} in pod ${pod} ${describeExit(Number(code))}`,
    };
  }

  #takeNews({ name, context: { status, severity, type, note } = {} }: JobEvent): void {
    if (name === "all-read") this.#isDone = true;
    if (name === "finish") this.#status = status;
    if (name === "queued" && !this.#hasSaidQueued) this.options.printer.notice(note ?? "");
    this.#hasSaidQueued ||= name === "queued";
    if (name !== "exception" || severity !== 0 || this.#exception) return;
    const known: Record<string, string> = { cancel: "it was cancelled", timeout: "its time limit passed" };
    this.#exception = known[type ?? ""] ?? (note || type);
    // A task that Flux has killed is not the one that failed.
    if (type !== "task-failed" && (type !== "exec" || (this.#failure?.exitCode ?? 0) > 128))
      this.#failure = undefined;
  }
}
