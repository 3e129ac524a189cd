import { someOf } from "../../../terminal/names.ts";
import type { Timing, View } from "../../../terminal/view.ts";
import { isActive } from "../../children.ts";
import { exitCodeOf } from "../../jobs/outcome.ts";
import { timingOfJobs } from "../../jobs/timing.ts";
import { labels } from "../../names.ts";
import { childName } from "../api/children.ts";
import { describePoint, pointCount } from "../api/matrix.ts";
import type { StoredScenario } from "../api/status.ts";
import { countsAsSuccess, hasStepEnded, isResumeAsked, mustBeRemoved, scenarios } from "../api/status.ts";
import { storedSteps } from "../api/steps.ts";
import { describeUnstarted } from "./detach.ts";
import { followScenario } from "./follow.ts";
import { drawResults } from "./graph.ts";

function partsOf(scenario: StoredScenario): { address: string; note?: string }[] {
  return storedSteps(scenario).flatMap(({ action, record }) =>
    (record.children ?? []).flatMap((child, index) =>
      child.phase && !mustBeRemoved(child) && !record.system
        ? [
            {
              address: `${action.action.toLowerCase()}/${childName(scenario, action, index)}`,
              note: describePoint(action, index),
            },
          ]
        : [],
    ),
  );
}

/** See `View.describeHold`. Each point's hold begins when that point fails, so the earlier ones may be over. */
function describeHold(scenario: StoredScenario, where: string): string | undefined {
  const failed = storedSteps(scenario).flatMap(({ action, record }) =>
    (record.children ?? []).flatMap(({ phase, completionTime = "" }, index) => {
      const endsAt = Date.parse(completionTime) + Number(action.minicluster?.holdSeconds) * 1000;
      return phase === "Failed" && endsAt > Date.now() ? childName(scenario, action, index) : [];
    }),
  );
  if (!failed[0]) return undefined;
  return `The pods of ${someOf(failed)} are held. To look inside one, and then to let it go:\n  muster shell ${failed[0]}${where}\n  muster release ${failed[0]}${where}`;
}

function timing(scenario: StoredScenario): Timing {
  if (isResumeAsked(scenario))
    return { state: "waiting", cause: "Resuming", waitingSince: scenario.status?.completionTime };
  const steps = storedSteps(scenario).filter(({ action, record }) => !record.system && !action.delete);
  const childrenToCome = steps
    .filter(({ record }) => !hasStepEnded(record))
    .reduce(
      (sum, { action, record }) =>
        sum + pointCount(action) - (record.children?.filter(({ phase }) => phase).length ?? 0),
      0,
    );
  return {
    ...timingOfJobs(
      scenario.status,
      steps.flatMap(({ record }) => record.children ?? []),
    ),
    childrenToCome,
  };
}

export const scenarioView: View<StoredScenario> = {
  resource: scenarios,
  canSuspend: true,
  follow: followScenario,
  followsDetached: true,
  describeUnstarted,
  describeHold,
  nextCommands: ({ metadata: { name }, spec }) => [
    `status scenario/${name}`,
    ...(spec?.transfer?.download?.length ? [`fetch ${name}`] : []),
  ],
  exitCode: exitCodeOf,
  timing,
  needsCurrentController: (scenario) =>
    storedSteps(scenario).some(({ action, record }) => action.call && isActive(record)),
  fraction: ({ status }) => {
    const records = status?.steps?.filter(({ system }) => !system);
    return records ? `${records.filter(countsAsSuccess).length}/${records.length}` : "";
  },
  podLabel: labels.scenario,
  describe: (scenario, _pods, now) => ["", drawResults(scenario, now)],
  logs: { partsOf },
};
