import { host, orNothing } from "../system/host.ts";
import { now, poll, sleep } from "../system/loop.ts";
import { pipeBytes, type Stream } from "../system/stream.ts";

/** The runtime's own buffers hold about a tenth of this. The rest is a margin for a node that has become busier. */
const bufferedBytes = 1024 * 1024;
/** The runtime reads in large pieces, so a shorter measurement would make it seem slower than it is. */
const leastMeasuredBytes = 256 * 1024;
const longestReadMs = 30_000;
const longestMarginMs = 5000;

/**
 * Keeps a container until its runtime has stored the log. Once the container has exited, containerd drops what is still
 * in its buffers: at once in old versions, and after two seconds in others. Those buffers cannot be seen from here, so
 * this measures how fast the runtime reads whenever it is behind, and allows it the time to empty them at that rate.
 */
export class Drain {
  #writtenBytes = 0;
  /** When the runtime fell behind, and how much it had read by then. This is unset once it has caught up. */
  #behind: { since: number; readBytes: number } | undefined;
  #storedAt = 0;

  constructor(private readonly log: Stream) {}

  /** Call this after each write to the log. */
  noteWrite(bytes: number): void {
    this.#writtenBytes += bytes;
    if (!this.#behind && this.#unreadBytes() > pipeBytes) void this.#measure(Infinity);
  }

  async untilStored(): Promise<void> {
    await this.#measure(longestReadMs);
    await sleep(Math.max(0, this.#storedAt - now()));
  }

  #unreadBytes(): number {
    return this.log.backlog + (orNothing(() => host.unread(this.log.descriptor)) ?? 0);
  }

  async #measure(limitMs: number): Promise<void> {
    const endsAt = now() + limitMs;
    this.#behind ??= { since: now(), readBytes: this.#writtenBytes - this.#unreadBytes() };
    const { since, readBytes } = this.#behind;
    await this.log.drained(limitMs);
    await poll(() => this.#unreadBytes() === 0, 5, endsAt - now());
    this.#behind = undefined;
    const msPerByte = (now() - since) / Math.max(this.#writtenBytes - readBytes, leastMeasuredBytes);
    this.#storedAt = Math.max(this.#storedAt, now() + Math.min(bufferedBytes * msPerByte, longestMarginMs));
  }
}
