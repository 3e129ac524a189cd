import { statSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { nameOf } from "./promises.ts";

/** The operator may be blind for a minute, when its watches have stalled. */
const silenceMs = 120_000;

/**
 * Until `signal` aborts, looks for a wait that status does not name: one with no message or no start, or a time in
 * which no task leaves a mark although status says that the work runs.
 */
export async function watchWaits({ site, works, broken }, signal) {
  const namedAt = new Map();
  const silent = new Map();
  for (; !signal.aborted; await setTimeout(2000)) {
    for (const { metadata, status } of await site.list(miniClusters)) {
      const work = works.find(({ uid }) => uid === metadata.uid);
      if (!work || status?.completionTime) continue;
      if ((status?.waitingSince && status.message) || !namedAt.has(work)) namedAt.set(work, Date.now());
      const markedAt = statSync(site.path(work.id), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - Math.max(markedAt, namedAt.get(work)) > silenceMs) silent.set(work, status?.message);
    }
  }
  for (const [work, message] of silent)
    broken.push(
      `${nameOf(work)}: no silent wait: nothing ran under ${work.runtime} after [${work.losses}], and status said "${message}"`,
    );
}
