import { randomBytes } from "node:crypto";
import type { Client } from "../../kube/client.ts";
import type { LogCursor } from "../../kube/logs.ts";
import type { KubeObject, Pod } from "../../kube/objects.ts";
import { logMarks } from "../../protocol/entrypoint.ts";
import { parseReport } from "../../protocol/report.ts";
import { readLog } from "../../terminal/copy-log.ts";
import type { Printer, Stream } from "../../terminal/printer.ts";
import { labels } from "../api/names.ts";
import { mainContainerStatus } from "../controller/status/ranks.ts";
import { type LineChoice, LineFilter, needsTasks } from "./line-filter.ts";
import { LineIndexReader, textBefore } from "./line-index.ts";
import { describeRotation, describeUnknownLines, reportedLines } from "./missing.ts";
import { isRunning, mayBeRunning } from "./pod-agent.ts";
import { findSavedLog, linesOf } from "./saved-log.ts";
import { SpoolReader } from "./spool.ts";
import { Transcript } from "./transcript.ts";

export interface LeadOptions {
  cluster: KubeObject;
  /** `run` keeps the two streams apart, and is the reader that a lead expects. `logs` merges them. */
  command: "run" | "logs";
  printer: Printer;
  lines: LineChoice;
  /** Whether to print only what a running lead has written so far. */
  isSnapshot?: boolean;
  signal: AbortSignal;
  /** Whether the lead has ended or was given up, so that a silent connection to it will stay silent. */
  isOver: () => boolean;
}

/** How long the spool, and then the log, of a lead that is over may be silent. Its node may be gone. */
const silentSeconds = { spool: 5, log: 20 };

/** Prints all the output of one lead pod: from its spool for as long as that can be read, and the rest from its log. */
export class LeadCopy {
  readonly transcript = new Transcript();
  #isWhole = true;
  #silentSeconds = 0;
  readonly #filter: LineFilter;
  /** This is set if the lines of the log must be told apart by task. */
  readonly #index: LineIndexReader | undefined;

  constructor(
    private readonly client: Client,
    private readonly pod: Pod,
    private readonly options: LeadOptions,
  ) {
    const { lines, printer } = options;
    this.#filter = new LineFilter(lines, (stream, bytes) => printer.write(stream, bytes));
    if (needsTasks(lines)) this.#index = new LineIndexReader((line, task) => this.#filter.add(1, line, task));
  }

  /** Resolves with whether nothing is missing. */
  async copy(): Promise<boolean> {
    const { isSnapshot, lines, printer } = this.options;
    const isUp = isRunning(this.pod);
    const isDone = isUp && (await this.#whileHeard(silentSeconds.spool, (stop) => this.#copySpool(stop)));
    if (!isDone && isUp && isSnapshot && (await mayBeRunning(this.client, this.pod)))
      throw new Error(
        "the tasks of a running lead can be told apart only with the right to exec, or with -f",
      );
    if (!isDone) await this.#whileHeard(silentSeconds.log, (stop) => this.#copyLog(stop));
    if (this.#index?.unknownLines) this.#reportMissing(describeUnknownLines(this.#index.unknownLines));
    else if (lines.task !== undefined && !this.#filter.hasPassedAny && !this.options.signal.aborted) {
      const hint = this.#filter.hasSeenTasks
        ? ""
        : "; that of hooks, a launcher script or a batch is no task's";
      printer.notice(`there is no output of task ${lines.task}${hint}`);
    }
    return this.#isWhole && !this.options.signal.aborted;
  }

  /** Runs `read` with a signal that also aborts once the lead is over and nothing has come for this long. */
  #whileHeard<T>(seconds: number, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal, isOver, printer } = this.options;
    const silence = new AbortController();
    this.#silentSeconds = 0;
    const timer = setInterval(() => {
      this.#silentSeconds = isOver() && printer.hasRoom ? this.#silentSeconds + 1 : 0;
      if (this.#silentSeconds > seconds) silence.abort(new Error("its node does not answer"));
    }, 1000);
    return read(AbortSignal.any([signal, silence.signal])).finally(() => clearInterval(timer));
  }

  #take(bytes: Buffer): void {
    this.#silentSeconds = 0;
    this.transcript.add(bytes);
  }

  #writeLogLine(line: Buffer): void {
    this.#take(line);
    if (this.#index) this.#index.add(line);
    else this.#filter.add(1, line);
  }

  #reportMissing(message: string): void {
    if (this.options.signal.aborted) return;
    this.#isWhole = false;
    this.options.printer.endLines();
    this.options.printer.notice(message);
  }

  async #copySpool(signal: AbortSignal): Promise<boolean> {
    const { command, printer, isSnapshot } = this.options;
    const { name } = this.pod.metadata;
    const { isClosed, problem } = await new SpoolReader(this.client, this.pod, {
      id: `${command}-${randomBytes(6).toString("hex")}`,
      signal,
      hasRoom: () => printer.hasRoom,
      isSnapshot,
      onOutput: (stream: Stream, bytes, task) => {
        this.#take(bytes);
        this.#filter.add(command === "run" ? stream : 1, bytes, task);
      },
      onSegment: ({ linesBefore, beginsMidLine }, isNext) => {
        const { lines } = this.transcript;
        if (isNext && linesBefore === lines) return;
        const last = beginsMidLine ? linesBefore + 1 : linesBefore;
        const lost = linesBefore > lines ? `lines ${lines + 1} to ${last}` : `parts of line ${lines + 1}`;
        this.#reportMissing(
          `${lost} of ${name} are missing; it keeps only its last 16 MiB for a reader that is away`,
        );
        this.transcript.skipTo(linesBefore);
      },
    }).read();
    if (problem && command === "run")
      printer.notice(
        `reading the log of ${name}, which merges standard error into standard output: ${problem}`,
      );
    return isClosed;
  }

  /** Moves the cursor past what was printed from the spool. Resolves with whether the log still has that place. */
  async #seek(cursor: LogCursor): Promise<boolean> {
    let isPrinted = this.transcript.finder();
    let isFound = false;
    await cursor.seek((line) => {
      this.#silentSeconds = 0;
      // The spool begins after what the image's ENTRYPOINT has printed.
      if (textBefore(logMarks.start, line)) {
        [isPrinted, isFound] = [this.transcript.finder(), false];
        return true;
      }
      const isSkipped = isPrinted(line);
      isFound ||= isSkipped;
      return isSkipped;
    });
    return isFound;
  }

  async #copyLog(signal: AbortSignal): Promise<void> {
    const { printer } = this.options;
    const { transcript } = this;
    const { name, labels: podLabels } = this.pod.metadata;
    const linesFromSpool = transcript.lines;
    let printedBytes = transcript.unfinishedBytes;
    let hasGap = false;
    const { pod, problem } = await readLog(this.client, this.pod, podLabels?.[labels.cluster] ?? "", {
      signal,
      seek: async (cursor) => {
        const isFound = linesFromSpool + printedBytes > 0 && (await this.#seek(cursor));
        hasGap = linesFromSpool > 0 && !isFound;
        if (!hasGap) return;
        printedBytes = 0;
        printer.endLines();
      },
      write: (line) => {
        // The line break is kept even if the log has dropped a carriage return that was printed.
        this.#writeLogLine(line.subarray(Math.min(printedBytes, line.length - Number(line.at(-1) === 10))));
        printedBytes = 0;
        return printer.hasRoom ? undefined : printer.untilRoom(signal);
      },
    });
    const isSaved = !!problem && (await this.#copySavedLog());
    this.#index?.finish(pod && parseReport(mainContainerStatus(pod)?.state?.terminated?.message).lineIndex);
    const rotation = pod && describeRotation(pod, reportedLines(pod), transcript.lines);
    if (rotation) this.#reportMissing(rotation);
    else if (hasGap && !(pod && reportedLines(pod).isExact))
      this.#reportMissing(
        `the log of ${name} begins after line ${linesFromSpool}, so some lines may be missing there`,
      );
    if (problem && !isSaved)
      this.#reportMissing(`any output of ${name} after line ${transcript.lines} is missing: ${problem}`);
  }

  /** Prints the rest from the log that the operator saved. Resolves with whether that reaches to the lead's end. */
  async #copySavedLog(): Promise<boolean> {
    if (this.options.signal.aborted) return false;
    const saved = await findSavedLog(this.client, this.options.cluster);
    if (saved?.pod !== this.pod.metadata.name) return false;
    const all = linesOf(saved);
    const hasBegun = this.transcript.lines + this.transcript.unfinishedBytes > 0;
    const lines = all.slice(hasBegun ? all.findIndex((line) => textBefore(logMarks.start, line)) + 1 : 0);
    const places = lines.map(this.transcript.finder());
    const start = places.lastIndexOf(true) + 1;
    // A log without its beginning has no line numbers, so only text that occurs once shows the place.
    const isPlaceKnown = !saved.isCut || places.filter(Boolean).length === 1;
    if (!isPlaceKnown && start > 0) return false;
    if (!isPlaceKnown)
      this.#reportMissing(
        `${saved.pod} was deleted; after line ${this.transcript.lines}, only its last ${lines.length} lines were saved`,
      );
    for (const [at, line] of lines.slice(start).entries())
      this.#writeLogLine(line.subarray(at === 0 && isPlaceKnown ? this.transcript.unfinishedBytes : 0));
    return saved.isComplete;
  }
}
