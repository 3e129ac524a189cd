import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { isFound, type Pattern, searchCost } from "../../../../frisbee/expressions/pattern.ts";

const inlineCost = 1_000_000;
export const searchSeconds = 30;

let lastSearch: Promise<unknown> = Promise.resolve();

async function searchInThread(workerData: object): Promise<boolean | undefined> {
  const thread = new Worker(new URL("./search-thread.js", import.meta.url), { workerData });
  const signal = AbortSignal.timeout(searchSeconds * 1000);
  try {
    return (await once(thread, "message", { signal }))[0] as boolean;
  } catch (error) {
    if (signal.aborted) return undefined;
    throw error;
  } finally {
    await thread.terminate();
  }
}

/**
 * Resolves with `undefined` if the search takes too long, or is stopped before its turn. Costly searches take turns in a thread, so that
 * they delay only each other.
 */
export async function search(
  pattern: Pattern,
  text: string,
  isCut: boolean,
  stop: AbortSignal,
): Promise<boolean | undefined> {
  if (searchCost(pattern, text) <= inlineCost) return isFound(pattern, text, isCut);
  const turn = lastSearch.then(() =>
    stop.aborted ? undefined : searchInThread({ source: pattern.pattern(), text, isCut }),
  );
  lastSearch = turn.catch(() => undefined);
  return turn;
}
