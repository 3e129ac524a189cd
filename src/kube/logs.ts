import type { Readable } from "node:stream";
import type { Client } from "./client.ts";
import type { KubeObject } from "./objects.ts";
import { pathOf, pods } from "./resources.ts";
import { lines } from "./transport.ts";

export interface LogOptions {
  container?: string;
  follow?: boolean;
  tailLines?: number;
  timestamps?: boolean;
  sinceTime?: string;
  signal?: AbortSignal;
}

export function openLog(
  client: Client,
  pod: KubeObject,
  { signal, ...query }: LogOptions,
): Promise<Readable> {
  const path = pathOf(pods, { ...pod.metadata, subresource: "log" });
  return client.transport.open({ path, query, signal, timeoutMs: 0 });
}

/** Why the kubelet could not read a log, or could not read the rest of it. */
export class KubeletLogError extends Error {}

/**
 * Splits a line of a log that has timestamps. The kubelet answers with a success before it opens a log, so it can report
 * an error only by appending its text. That text alone has neither a timestamp nor a line break, and is thrown.
 */
function parseLine(line: string): { time?: string; text: Buffer } {
  const [stamp = "", time] = /^(\d{4}-\S+) /.exec(line) ?? [];
  if (!time && !line.endsWith("\n")) throw new KubeletLogError(line);
  return { time, text: Buffer.from(line.slice(stamp.length), "latin1") };
}

/** Yields the lines of a log, byte for byte. Unlike `openLog`, it never passes the kubelet's error off as output. */
export async function* logLines(
  client: Client,
  pod: KubeObject,
  options: LogOptions,
): AsyncGenerator<Buffer> {
  const stream = await openLog(client, pod, { ...options, timestamps: true });
  for await (const line of lines(stream, "latin1")) yield parseLine(line).text;
}

/**
 * A position in a container's log, from which reading resumes with no line lost or repeated. The position is
 * a timestamp and the number of lines read with that timestamp. An offset would not do, because a rotated log
 * starts again from zero.
 */
export class LogCursor {
  #time = "";
  #linesAtTime = 0;

  constructor(
    private readonly client: Client,
    private readonly pod: KubeObject,
    private readonly options: Pick<LogOptions, "container" | "signal">,
  ) {}

  /** Reads the log as it is now, and leaves the cursor after the last line for which `isSkipped` is true. */
  async seek(isSkipped: (line: Buffer) => boolean): Promise<void> {
    const scout = new LogCursor(this.client, this.pod, this.options);
    let place: [string, number] = ["", 0];
    for await (const line of scout.read(false))
      if (isSkipped(line)) place = [scout.#time, scout.#linesAtTime];
    [this.#time, this.#linesAtTime] = place;
  }

  /**
   * Yields the lines after the cursor, byte for byte. With `follow`, an incomplete line is left for the next
   * read.
   */
  async *read(follow: boolean): AsyncGenerator<Buffer> {
    const sinceTime = this.#time.replace(/\.\d+/, "") || undefined;
    const stream = await openLog(this.client, this.pod, {
      ...this.options,
      follow,
      sinceTime,
      timestamps: true,
    });
    let repeats = this.#linesAtTime;
    for await (const line of lines(stream, "latin1")) {
      if (follow && !line.endsWith("\n")) return;
      const { time = this.#time, text } = parseLine(line);
      if (repeats > 0 && (time < this.#time || (time === this.#time && repeats--))) continue;
      repeats = 0;
      this.#linesAtTime = time === this.#time ? this.#linesAtTime + 1 : 1;
      this.#time = time;
      yield text;
    }
  }
}
