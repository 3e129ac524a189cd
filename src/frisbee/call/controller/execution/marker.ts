import { randomUUID } from "node:crypto";

/** Splits a stream at the first occurrence of a marker, even if the marker is split across chunks. */
export class MarkerFilter {
  isSeen = false;
  #pending: Buffer = Buffer.alloc(0);

  constructor(
    private readonly marker: string,
    private readonly before: (data: Buffer) => void,
    private readonly after: (data: Buffer) => void,
  ) {}

  write(chunk: Buffer): void {
    if (this.isSeen) return this.after(chunk);
    const data = Buffer.concat([this.#pending, chunk]);
    const position = data.indexOf(this.marker);
    this.isSeen = position >= 0;
    const safeLength = this.isSeen ? position : data.length - this.#startOfMarkerIn(data);
    this.before(data.subarray(0, safeLength));
    this.#pending = data.subarray(this.isSeen ? position + this.marker.length : safeLength);
    if (this.isSeen) this.flush();
  }

  /** How many bytes at the end could begin the marker. Only those are held back, so that output shows as it comes. */
  #startOfMarkerIn(data: Buffer): number {
    let end = data.subarray(1 - this.marker.length).toString("latin1");
    while (!this.marker.startsWith(end)) end = end.slice(1);
    return end.length;
  }

  flush(): void {
    (this.isSeen ? this.after : this.before)(this.#pending);
    this.#pending = Buffer.alloc(0);
  }
}

export interface OutputHandlers {
  onStdout: (data: Buffer) => void;
  onStderr: (data: Buffer) => void;
}

/**
 * Reads the two output streams of a script. The script ends each stream with one line: a marker, a space, and a report.
 * Only what comes before those lines is passed on.
 */
export class MarkedStreams {
  readonly marker = randomUUID();
  /** Whether the marker has come once more on standard output, followed by a full stop. */
  isConfirmed = false;
  readonly #stdout: MarkerFilter;
  readonly #stderr: MarkerFilter;
  #report: string | undefined;
  #rest = "";

  constructor({ onStdout, onStderr }: OutputHandlers) {
    this.#stdout = new MarkerFilter(`${this.marker} `, onStdout, (data) => this.#takeRest(data));
    this.#stderr = new MarkerFilter(`${this.marker} `, onStderr, () => undefined);
  }

  /** The report, once both streams have reached it. */
  get report(): string | undefined {
    return this.#stderr.isSeen ? this.#report : undefined;
  }

  write(stream: "stdout" | "stderr", data: Buffer): void {
    (stream === "stdout" ? this.#stdout : this.#stderr).write(data);
  }

  flush(): void {
    this.#stdout.flush();
    this.#stderr.flush();
  }

  #takeRest(data: Buffer): void {
    const text = this.#rest + data.toString("latin1");
    this.#report ??= /^(.*)\n/.exec(text)?.[1];
    this.isConfirmed ||= text.includes(`${this.marker}.`);
    this.#rest = text.slice(-200);
  }
}
