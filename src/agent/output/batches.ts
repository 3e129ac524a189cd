import { after, now } from "../system/loop.ts";

/**
 * Waking up costs the agent more than a line does. So where many tasks each print a trickle, their pipes are read
 * together at short intervals, in the order in which they were written to.
 */

const batchMs = 50;
/** A pod that has read less often than this in the last second reads at once. */
const busyReads = 20;

const waiting: (() => void)[] = [];
const reads = { second: 0, count: 0, countBefore: 0 };

function releaseBatch(): void {
  for (const resolve of waiting.splice(0)) resolve();
}

/** Resolves when a pipe that has become readable is to be read. A pipe that is written to often never waits. */
export function awaitTurnToRead(lastReadAt: number): Promise<void> {
  const time = now();
  const second = Math.floor(time / 1000);
  if (second !== reads.second)
    Object.assign(reads, { second, count: 0, countBefore: second === reads.second + 1 ? reads.count : 0 });
  reads.count++;
  const turn = new Promise<void>((resolve) => waiting.push(resolve));
  if (reads.countBefore < busyReads || time < lastReadAt + batchMs / 2) releaseBatch();
  else if (waiting.length === 1) after(batchMs - (time % batchMs), releaseBatch);
  return turn;
}
