import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Groups } from "../../../../schema/pattern.ts";
import { findGroups, type Pattern, searchCost } from "../../../../schema/pattern.ts";

const maxInlineCost = 1_000_000;
export const searchSeconds = 30;

let lastSearch: Promise<unknown> = Promise.resolve();

async function searchInThread(workerData: object): Promise<Groups | false | undefined> {
  const thread = new Worker(new URL("./search-thread.cjs", import.meta.url), { workerData });
  const signal = AbortSignal.timeout(searchSeconds * 1000);
  try {
    return (await once(thread, "message", { signal }))[0] as Groups | false;
  } catch (error) {
    if (signal.aborted) return undefined;
    throw error;
  } finally {
    await thread.terminate();
  }
}

/**
 * Searches `text` for a pattern. Costly searches run one at a time in a worker thread, so that they delay
 * only each other. Resolves with `undefined` if the search takes too long, or if `stop` aborts while it is
 * queued.
 */
export async function search(
  pattern: Pattern,
  text: string,
  isCut: boolean,
  stop: AbortSignal,
): Promise<Groups | false | undefined> {
  if (searchCost(pattern, text) <= maxInlineCost) return findGroups(pattern, text, isCut);
  const queued = lastSearch.then(() =>
    stop.aborted ? undefined : searchInThread({ source: pattern.pattern(), text, isCut }),
  );
  lastSearch = queued.catch(() => undefined);
  return queued;
}
