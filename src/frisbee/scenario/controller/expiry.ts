import type { Cache } from "../../../controller/cache.ts";
import { afterTimeToLive, type Setup } from "../../../controller/reconciler.ts";
import type { Predecessor } from "../../../minicluster/api/after.ts";
import { awaitedBy, miniClusters } from "../../../minicluster/api/minicluster.ts";
import { isFinal } from "../../lifecycle.ts";
import { mayHoldResults } from "../api/results.ts";
import { type StoredScenario, scenarios } from "../api/status.ts";

/** How soon a Scenario that is due for deletion looks again at the work that comes after it. */
const successorPollMs = 2_000;

/** Whether other work has yet to learn how this Scenario ended. Each job of a sweep looks for itself, when its turn comes. */
async function isAwaited(
  { client }: Setup,
  all: Cache<StoredScenario>,
  { metadata }: StoredScenario,
): Promise<boolean> {
  const { namespace } = metadata;
  const isThis = ({ kind, name }: Predecessor): boolean => kind === scenarios.kind && name === metadata.name;
  const sweeps = [...all.all()].filter(
    (other) => other.metadata.namespace === namespace && !isFinal(other.status?.phase),
  );
  if (sweeps.some(({ spec }) => spec?.actions?.some(({ minicluster }) => minicluster?.after?.some(isThis))))
    return true;
  const jobs = await client.list(miniClusters, { namespace });
  return jobs.some((job) => !job.metadata.deletionTimestamp && awaitedBy(job).some(isThis));
}

/** When to delete a Scenario that has ended. Its results must have been fetched, and its successors have seen its end. */
export async function expiryOf(
  setup: Setup,
  all: Cache<StoredScenario>,
  scenario: StoredScenario,
): Promise<number | undefined> {
  const { spec, status } = scenario;
  const dueAt = afterTimeToLive(status?.completionTime, spec?.ttlSecondsAfterFinished);
  if (dueAt === undefined || spec?.suspend) return undefined;
  const resultsAt = mayHoldResults(scenario)
    ? (afterTimeToLive(status?.completionTime, spec?.transfer?.keepSeconds) ?? Infinity)
    : 0;
  const expiresAt = Math.max(dueAt, resultsAt);
  // The loop reads the clock again, so a time that is about to come must not be returned unchecked.
  if (setup.now() + successorPollMs < expiresAt) return expiresAt;
  return (await isAwaited(setup, all, scenario))
    ? Math.max(expiresAt, setup.now() + successorPollMs)
    : expiresAt;
}
