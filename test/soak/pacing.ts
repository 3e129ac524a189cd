import { availableParallelism } from "node:os";
import { setTimeout } from "node:timers/promises";

/**
 * Returns a function that creates a MiniCluster once a core is free to start it. A burst of starts would only make
 * each of them slower. A start is over when a task has left a mark, or when a fault may have cut it short.
 */
export function pacing(site) {
  let starting = 0;
  const awaitStart = async (work) => {
    const deadline = Date.now() + 30_000;
    while (!site.has(work.id) && !work.isDeleted && !work.mayBeUnknown && Date.now() < deadline)
      await setTimeout(200);
    starting--;
  };
  return async (create) => {
    while (starting >= availableParallelism()) await setTimeout(200);
    starting++;
    const work = await create();
    void awaitStart(work);
    return work;
  };
}
