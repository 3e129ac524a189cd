import { setTimeout } from "node:timers/promises";

/** Polls until the condition holds, and throws if it does not within the time limit. */
export async function until(
  condition: () => boolean | Promise<boolean>,
  intervalMs = 20,
  timeoutSeconds = 900,
): Promise<void> {
  const deadline = Date.now() + timeoutSeconds * 1000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`still false after ${timeoutSeconds} s: ${String(condition)}`);
    await setTimeout(intervalMs);
  }
}

/** Calls `action` for every item, with at most `concurrency` calls in progress at once. */
export async function inParallel<T>(
  items: T[],
  concurrency: number,
  action: (item: T, index: number) => Promise<unknown>,
): Promise<void> {
  // The workers share one iterator, so each item goes to only one of them.
  const queue = items.entries();
  const worker = async () => {
    for (const [index, item] of queue) await action(item, index);
  };
  await Promise.all(Array.from({ length: concurrency }, worker));
}

export async function secondsTaken(action: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await action();
  return (performance.now() - startedAt) / 1000;
}
