import { isOwnedBy } from "../../../controller/ownership.ts";
import { pause } from "../../../kube/backoff.ts";
import { miniClusters } from "../../../minicluster/api/minicluster.ts";
import { counted } from "../../../terminal/meter.ts";
import { followProgress } from "../../../terminal/progress.ts";
import { type FollowOptions, hasFinished } from "../../../terminal/view.ts";
import { isActive } from "../../children.ts";
import { needsOf } from "../api/graph.ts";
import { pointCount } from "../api/matrix.ts";
import { hasStepEnded, isResumeAsked, type StoredScenario, scenarios } from "../api/status.ts";
import { storedSteps } from "../api/steps.ts";

/** What `--detach` waits for, and what is left for an operator to start. */

const longestWaitMs = 120_000;

/** Whether each step that waits for no other has created as many children as it may. */
function hasLaunchedFirstSteps(scenario: StoredScenario): boolean {
  return storedSteps(scenario).every(({ action, record }) => {
    const children = record.children ?? [];
    const isFull =
      children.filter(({ phase }) => phase).length === pointCount(action) ||
      children.filter(isActive).length >= (action.concurrency ?? Infinity);
    return isFull || hasStepEnded(record) || needsOf(action).length > 0 || !!action.depends?.after;
  });
}

/** A MiniCluster that has its Job needs no controller, so one in this process stays until the first steps have theirs. */
export async function untilDetachable(
  scenario: StoredScenario,
  options: FollowOptions,
): Promise<StoredScenario> {
  const { client } = options;
  const signal = AbortSignal.any([options.signal, options.unserved, AbortSignal.timeout(longestWaitMs)]);
  const isSeen = (seen: StoredScenario): boolean => !!seen.status?.phase && !isResumeAsked(seen);
  let last = await followProgress(scenarios, scenario, { ...options, signal }, { isDone: isSeen });
  const { actions = [], suspend } = last.spec ?? {};
  if (!options.hasLocalController() || suspend || !actions.every(({ minicluster }) => minicluster))
    return last;
  for (; !signal.aborted && !hasFinished(last); await pause(300, signal)) {
    const children = (await client.list(miniClusters, { namespace: last.metadata.namespace })).filter(
      (child) => isOwnedBy(child, last),
    );
    const count = storedSteps(last).flatMap(({ record }) => record.children?.filter(isActive) ?? []).length;
    const isSettled = children.every(
      ({ status }) => status?.jobUID ?? (status?.phase && status.reason !== "Workspace"),
    );
    if (hasLaunchedFirstSteps(last) && children.length >= count && isSettled) break;
    last = (await client.get(scenarios, last.metadata)) ?? last;
  }
  return last;
}

export function describeUnstarted(scenario: StoredScenario): string | undefined {
  const steps = storedSteps(scenario).filter(({ record }) => !record.system && !hasStepEnded(record));
  const count = steps.reduce((sum, { action, record }) => {
    const started = action.minicluster?.after ? [] : (record.children?.filter(({ phase }) => phase) ?? []);
    return sum + pointCount(action) - started.length;
  }, 0);
  return count > 0 ? `${counted(count, "job")} of ${scenario.metadata.name} will not start` : undefined;
}
