import { joinBytes, lineBreak } from "../../protocol/bytes.ts";
import { now, until } from "../system/loop.ts";
import { pipeBytes, type Stream, widePipeBytes } from "../system/stream.ts";
import { noteRead, whenReadable } from "./batches.ts";
import { Tally } from "./tally.ts";

/** Where a relay puts what it reads. */
export interface Sink {
  hasRoom(): boolean;
  /** `isLast` marks the end of the stream, if that has no line break. */
  write(bytes: Uint8Array, isLast: boolean): void;
}

export interface RelayOptions {
  /** Whether the start of a line waits for its end, so that the lines of several writers do not mix. */
  keepsLinesWhole: boolean;
  /** The most that is read at once, which is how far a sink can be overfilled. */
  readSize?: number;
  /** Gets each piece as soon as it is read. */
  onRead?: (bytes: Uint8Array) => void;
}

/** A line that is longer than this is passed on in parts, so another task's output may come between them. */
const longestLine = 2 ** 20;
const carriageReturn = 13;

/** Only a few pipes are wide at a time, so that a pod whose many tasks all flood holds little more than it would. */
const mostWidePipes = 2;
let widePipes: Stream[] = [];

function widen(pipe: Stream): void {
  widePipes = widePipes.filter((other) => other !== pipe && !other.isClosed);
  if (widePipes.length < mostWidePipes) widePipes.push(pipe.widen());
}

/** Reads the pipe to which a process writes, and passes that on as fast as the sink takes it. */
export class Relay {
  readonly tally = new Tally();
  #held: Uint8Array[] = [];
  #heldSize = 0;
  #endsMidLine = false;

  constructor(
    private readonly pipe: Stream,
    private readonly sink: Sink,
    private readonly options: RelayOptions,
  ) {
    whenReadable(pipe.descriptor, this.#onReadable);
  }

  get isClosed(): boolean {
    return this.pipe.isClosed;
  }

  get isHeldBack(): boolean {
    return !this.isClosed && !this.sink.hasRoom();
  }

  /** Passes on all that has been written so far, whether or not the sink has room. That is at most one full pipe. */
  catchUp(): void {
    for (let reads = 0; reads < 16 && this.#readOnce(); reads++);
  }

  /** As `catchUp`, but what the sink has no room for stays in the pipe. */
  catchUpWhileRoom(): void {
    for (let reads = 0; reads < 16 && !this.isHeldBack && this.#readOnce(this.options.readSize); reads++);
  }

  /** As `catchUp`, and a line that has begun no longer waits for its end. */
  flush(): void {
    this.catchUp();
    this.#release(true);
  }

  close(): void {
    this.flush();
    this.pipe.close();
  }

  readonly #onReadable = (): void => {
    if (this.isHeldBack) return void until(() => !this.isHeldBack).then(this.#onReadable);
    this.#readOnce(this.options.readSize);
    if (!this.isClosed) whenReadable(this.pipe.descriptor, this.#onReadable);
  };

  /** Returns whether there was anything to read. */
  #readOnce(size?: number): boolean {
    const bytes = this.isClosed ? undefined : this.pipe.readNow(size);
    if (bytes?.length) this.#take(bytes);
    else if (bytes) {
      this.#release(true);
      this.pipe.close();
    }
    return !!bytes?.length;
  }

  /** The start of a line is not held back if it redraws a progress bar. */
  #take(bytes: Uint8Array): void {
    if (bytes.length === pipeBytes && this.options.readSize === widePipeBytes) widen(this.pipe);
    noteRead(this.pipe.descriptor, bytes.length);
    this.tally.add(bytes);
    this.options.onRead?.(bytes);
    const wholeEnd = bytes.lastIndexOf(lineBreak) + 1;
    const isWanted = !this.options.keepsLinesWhole || bytes.includes(carriageReturn, wholeEnd);
    const end = isWanted ? bytes.length : wholeEnd;
    if (end > 0) this.#hold(end < bytes.length ? bytes.subarray(0, end) : bytes);
    if (end > 0) this.#release(false);
    if (end < bytes.length) this.#hold(bytes.subarray(end));
    if (this.#heldSize > longestLine) this.#release(false);
  }

  #hold(bytes: Uint8Array): void {
    this.#held.push(bytes);
    this.#heldSize += bytes.length;
  }

  #release(isEnd: boolean): void {
    const bytes = joinBytes(this.#held.splice(0));
    this.#heldSize = 0;
    if (bytes.length > 0) this.#endsMidLine = bytes.at(-1) !== lineBreak;
    if (bytes.length > 0 || (isEnd && this.#endsMidLine)) this.sink.write(bytes, isEnd && this.#endsMidLine);
    if (isEnd) this.#endsMidLine = false;
  }
}

/** How long output is awaited from what a process has left running in the background. */
const lingerMs = 3000;

/**
 * Waits for the last output of a process that has ended. Time in which the relays are held back counts for little, since
 * a filter such as `tee` may then be waiting to write what it has.
 */
export async function awaitLastOutput(relays: Relay[]): Promise<void> {
  const areClosed = (): boolean => relays.every(({ isClosed }) => isClosed);
  const areHeldBack = (): boolean => relays.some(({ isHeldBack }) => isHeldBack);
  for (let waited = 0; waited < lingerMs && !areClosed(); ) {
    const [began, wereHeldBack] = [now(), areHeldBack()];
    const slowdown = wereHeldBack ? 20 : 1;
    await until(() => areClosed() || areHeldBack() !== wereHeldBack, (lingerMs - waited) * slowdown);
    waited += (now() - began) / slowdown;
  }
  for (const relay of relays) relay.flush();
}
