import { host } from "../system/host.ts";
import { epollIn, now, readable, sleep } from "../system/loop.ts";

/**
 * Watches the pipes that processes print to. Waking up costs the agent more than a line does, so where several tasks
 * each print a trickle, their pipes are read together at short intervals, in the order in which they were written to.
 */

const batchMs = 100;
/** A trickle comes from this many pipes or more, in this many reads a second, and would not fill one pipe in a second. */
const trickle = { pipes: 4, reads: 20, bytes: 64 * 1024 };

/** The pipes have a poller of their own, so that no write wakes the agent while it waits for the next batch. */
let poller: number | undefined;
const readers = new Map<number, () => void>();

class Traffic {
  readonly pipes = new Set<number>();
  reads = 0;
  bytes = 0;
}

let [second, thisSecond, lastSecond] = [0, new Traffic(), new Traffic()];

function isTrickling(): boolean {
  const current = Math.floor(now() / 1000);
  if (current !== second)
    [second, thisSecond, lastSecond] = [
      current,
      new Traffic(),
      current === second + 1 ? thisSecond : new Traffic(),
    ];
  const { pipes, reads, bytes } = lastSecond;
  return pipes.size >= trickle.pipes && reads >= trickle.reads && bytes + thisSecond.bytes < trickle.bytes;
}

async function readBatches(poller: number): Promise<never> {
  for (;;) {
    await readable(poller);
    if (isTrickling()) await sleep(batchMs - (now() % batchMs));
    for (const [pipe] of host.awaitEvents(poller, 0)) {
      const read = readers.get(pipe);
      readers.delete(pipe);
      read?.();
    }
  }
}

/** Calls `read` once, when the pipe has something to read and its turn has come. */
export function whenReadable(pipe: number, read: () => void): void {
  if (poller === undefined) void readBatches((poller = host.poller()));
  readers.set(pipe, read);
  host.watch(poller, pipe, epollIn);
}

export function noteRead(pipe: number, bytes: number): void {
  thisSecond.pipes.add(pipe);
  thisSecond.reads++;
  thisSecond.bytes += bytes;
}
