import { lineBreak } from "../../protocol/bytes.ts";
import { encodeFrame } from "../../protocol/frames.ts";
import {
  leaseSeconds,
  type OutputRequest,
  type ReaderMessage,
  type SpoolRecord,
} from "../../protocol/output.ts";
import { makeFolders, removeTree, writeAll } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { now, until } from "../system/loop.ts";
import type { Connection } from "../system/stream.ts";

/** The lead's latest output, on disk, for the CLI to read. `protocol/output.ts` describes what a reader gets. */

export interface SpoolLimits {
  segmentBytes: number;
  /** The older segments are kept until this many bytes have come after them. */
  keptBytes: number;
}

const usualLimits = { segmentBytes: 512 * 1024, keptBytes: 16 * 2 ** 20 };
/** How long `muster run` has to connect after the container starts. */
const connectMs = 15_000;
/** The longest wait for readers at the end of the spool. */
const lastReadMs = 60_000;

interface Segment {
  number: number;
  file: number;
  /** The bytes of whole records. A write that a full disk has cut short is not counted, and so is never read. */
  size: number;
}

export class Spool {
  state: "open" | "closed" | "failed" = "open";
  /** From this time on no lease holds the writer back. It is set when the pod is being stopped. */
  patienceEndsAt = Infinity;
  readonly #segments: Segment[] = [];
  #bytes = 0;
  #endsMidLine = false;
  /** By reader: the first segment that it still needs, and when its lease expires. */
  readonly #leases = new Map<string, { segment: number; until: number }>();

  constructor(
    private readonly folder: string,
    isReaderExpected: boolean,
    private readonly limits: SpoolLimits = usualLimits,
  ) {
    if (isReaderExpected) this.expect("expected");
    // The user may have put a volume here that an earlier lead wrote to.
    removeTree(folder);
    this.#write(() => {
      makeFolders(folder, 0o700);
      this.#beginSegment(0, 0);
    });
  }

  /** Keeps the segments for a moment, for a reader that is about to connect. */
  expect(reader: string): void {
    this.#leases.set(reader, { segment: 0, until: now() + connectMs });
  }

  /** Whether a record can be added. It cannot while that would delete a segment that a reader still needs. */
  get hasRoom(): boolean {
    while (this.state === "open" && this.#bytes - this.#segments[0]!.size >= this.limits.keptBytes) {
      if (this.#isNeeded(this.#segments[0]!.number)) return false;
      this.#remove(this.#segments.shift()!);
    }
    return true;
  }

  /** `linesBefore` counts the lines of all earlier records. */
  add(record: SpoolRecord, linesBefore: number): void {
    this.#write(() => {
      const last = this.#segments.at(-1)!;
      if (last.size >= this.limits.segmentBytes) this.#beginSegment(last.number + 1, linesBefore);
      this.#append(record);
      if (record.type === "output" && record.bytes.length > 0)
        this.#endsMidLine = record.bytes.at(-1) !== lineBreak;
    });
  }

  /** Tells the readers that no more will come, and waits until they have read it all. */
  async close(): Promise<void> {
    if (this.state === "open") this.state = "closed";
    await until(() => !this.#isNeeded(Infinity), lastReadMs);
  }

  async serve(
    { reader, segment, isSnapshot }: OutputRequest,
    connection: Connection<ReaderMessage, SpoolRecord>,
  ): Promise<void> {
    const renew = (needed: number): void =>
      void this.#leases.set(reader, { segment: needed, until: now() + leaseSeconds * 1000 });
    renew(segment);
    if (reader.startsWith("run-")) this.#leases.delete("expected");
    void this.#send(segment, !!isSnapshot, connection);
    let message: ReaderMessage | undefined;
    for (message = await connection.receive(); message?.type === "need"; message = await connection.receive())
      renew(message.segment);
    if (message) this.#leases.delete(reader);
    connection.close();
  }

  async #send(
    first: number,
    isSnapshot: boolean,
    connection: Connection<ReaderMessage, SpoolRecord>,
  ): Promise<void> {
    const { output } = connection;
    let [number, offset] = [first, 0];
    const next = (): Segment | undefined =>
      this.#segments.find((each) => each.number > number || (each.number === number && each.size > offset));
    for (;;) {
      await until(
        () =>
          connection.isClosed || (output.backlog === 0 && (next() ?? (isSnapshot || this.state !== "open"))),
      );
      const segment = next();
      if (connection.isClosed) return;
      if (!segment) return connection.send({ type: this.state === "failed" ? "failed" : "closed" });
      if (segment.number !== number) [number, offset] = [segment.number, 0];
      // A reader must get whole records, even if this segment is deleted next, so all that it has is sent at once.
      while (offset < segment.size) {
        const bytes = orNothing(() => host.read(segment.file, segment.size - offset, offset));
        if (!bytes?.length) return connection.close();
        offset += bytes.length;
        output.write(bytes);
      }
    }
  }

  #isNeeded(segment: number): boolean {
    const time = now();
    return (
      time < this.patienceEndsAt &&
      [...this.#leases.values()].some((lease) => lease.segment <= segment && time < lease.until)
    );
  }

  /** The disk is probably full if a write fails. Readers then go on with the container's log, and the work gets the space. */
  #write(calls: () => void): void {
    if (this.state !== "open" || orNothing(() => calls() ?? true)) return;
    this.state = "failed";
    void this.close().then(() => {
      for (const segment of this.#segments.splice(0)) this.#remove(segment);
      removeTree(this.folder);
    });
  }

  #beginSegment(number: number, linesBefore: number): void {
    this.#segments.push({ number, file: host.open(`${this.folder}/${number}`, "rwct", 0o600), size: 0 });
    this.#append({ type: "segment", number, linesBefore, beginsMidLine: this.#endsMidLine || undefined });
  }

  #append(record: SpoolRecord): void {
    const segment = this.#segments.at(-1)!;
    const frame = encodeFrame(record);
    writeAll(segment.file, frame);
    segment.size += frame.length;
    this.#bytes += frame.length;
  }

  #remove({ number, file, size }: Segment): void {
    host.close(file);
    removeTree(`${this.folder}/${number}`);
    this.#bytes -= size;
  }
}
