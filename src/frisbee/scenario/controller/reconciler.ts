import type { NewEvent } from "../../../controller/events.ts";
import { afterTimeToLive, type Reconciler, type Result, type Setup } from "../../../controller/reconciler.ts";
import type { KubeObject } from "../../../kube/objects.ts";
import { keyOf } from "../../../kube/objects.ts";
import { parseSpec } from "../../../schema/parse-spec.ts";
import { someOf } from "../../../terminal/names.ts";
import { ownerOf } from "../../../workspace/api/names.ts";
import { discardTemporary } from "../../../workspace/cluster/discard.ts";
import { checkNotBegunByFrisbee, isActive } from "../../children.ts";
import {
  blockedPhase,
  conclusiveStatus,
  explainError,
  phaseEvents,
  specAndPause,
} from "../../jobs/outcome.ts";
import { statusOf } from "../../jobs/status.ts";
import { isFinal } from "../../lifecycle.ts";
import { finalizers, labels } from "../../names.ts";
import { watchChildren } from "../../watch-children.ts";
import { childCount } from "../api/check.ts";
import { attemptOf } from "../api/children.ts";
import type { ScenarioSpec } from "../api/spec.ts";
import { maximumChildren, scenarioSpec } from "../api/spec.ts";
import type { ScenarioStatus, StoredScenario } from "../api/status.ts";
import { hasStepEnded, isResumeAsked, resumeAnnotation, scenarios } from "../api/status.ts";
import { stepTypes } from "../api/step-types.ts";
import { stepsOf, storedSteps } from "../api/steps.ts";
import { advanceScenario } from "./advance.ts";
import { begin } from "./begin.ts";
import type { Caches, ScenarioPass, State } from "./context.ts";
import { expiryOf } from "./expiry.ts";
import { removeChildren } from "./removal.ts";
import { resumedRecords } from "./resume.ts";

/** Checks a new or a resumed Scenario. Nothing starts until the status that keeps its Templates is stored. */
async function start(pass: ScenarioPass): Promise<Result<StoredScenario>> {
  const { object, steps, now } = pass;
  const resumed = object.metadata.annotations?.[resumeAnnotation];
  try {
    checkNotBegunByFrisbee(object);
    const status = { ...(await begin(pass)), resumed };
    if (object.status?.steps) status.steps = resumedRecords(status.steps ?? [], steps);
    const message = object.status?.steps ? "resumed" : `Scheduled jobs: '0/${pass.spec.actions.length}'`;
    return {
      status: statusOf(status, { phase: "Pending", reason: "Pending", message }, now()),
      requeueAt: now(),
    };
  } catch (error) {
    const { summary, ...retry } = explainError(error, now());
    if (object.status?.steps && summary.phase !== "Failed") return retry;
    return { ...retry, status: conclusiveStatus({ ...object.status, resumed }, summary, now()) };
  }
}

/** A child that deletes itself when it ends keeps its finalizer until its result is recorded. */
function isRecorded(scenario: StoredScenario, child: KubeObject): boolean {
  if (isFinal(scenario.status?.phase)) return true;
  const step = storedSteps(scenario).find(
    ({ action }) => action.name === child.metadata.labels?.[labels.action],
  );
  if (!step) return false;
  const { matrix, minicluster, batch, call } = step.action;
  const index = matrix?.length ? Number(child.metadata.name.split("-").at(-1)) - 1 : 0;
  const record = step.record.children?.[index] ?? {};
  const deletesItself =
    minicluster?.cleanup || (minicluster ?? batch ?? call)?.ttlSecondsAfterFinished !== undefined;
  if (hasStepEnded(step.record)) return true;
  return attemptOf(child) <= (record.attempts ?? 0) && !(deletesItself && isActive(record));
}

function eventsOf(scenario: StoredScenario, next: ScenarioStatus): NewEvent[] {
  const before = scenario.status?.scheduledJobs ?? [];
  const started = next.scheduledJobs?.filter((name) => !before.includes(name)) ?? [];
  const normal = (reason: string, message: string): NewEvent[] => [{ type: "Normal", reason, message }];
  const hasEnded = isFinal(next.phase) && next.phase !== scenario.status?.phase;
  return [
    ...(next.steps && !scenario.status?.steps
      ? normal("Initialized", "the actions and their Templates are valid")
      : []),
    ...(started.length > 0 ? normal("Pending", `started ${someOf(started, 10)}`) : []),
    ...(hasEnded ? phaseEvents(scenario, next) : []),
    ...(hasEnded && next.phase === "Success" ? normal("Completed", next.message ?? "") : []),
    // Frisbee suspends a Scenario that fails, and its users look for this Event.
    ...(hasEnded && next.phase === "Failed"
      ? [{ type: "Warning" as const, reason: "Suspended", message: next.message ?? "" }]
      : []),
  ];
}

export function createReconciler(setup: Setup): Reconciler<StoredScenario, ScenarioSpec, State> {
  const { watch, now } = setup;
  const objects = watch(scenarios, { ownerKey: keyOf });
  const caches: Caches = new Map(
    Object.values(stepTypes).map(({ resource }) => [
      resource,
      watchChildren(setup, scenarios, resource, true),
    ]),
  );
  return {
    objects,
    parseSpec: (spec) => parseSpec(scenarioSpec, spec),
    newState: () => ({ pollers: new Map() }),
    isFinished: (scenario) => isFinal(scenario.status?.phase) && !isResumeAsked(scenario),
    reconcile: async ({ object, state, spec: parsed }) => {
      const hasBegun = !!object.status?.steps && !isResumeAsked(object);
      const { spec, pauseReason } = specAndPause(parsed, hasBegun);
      state.inheritedAt ??= hasBegun ? now() : 0;
      const records = object.status?.steps?.map((record) => ({
        ...record,
        children: record.children?.slice(),
      }));
      const pass: ScenarioPass = {
        ...setup,
        ...{ object, spec, state, caches, pauseReason },
        steps: stepsOf(spec.actions, records),
        childCount: childCount(spec.actions),
        failure: object.status?.failure,
        wakeUps: { times: [], dependencies: [] },
      };
      if (!hasBegun) return start(pass);
      // A request to resume counts only if it comes after the failure.
      const { status, ...rest } = await advanceScenario(pass);
      return { ...rest, status: { ...status, resumed: object.metadata.annotations?.[resumeAnnotation] } };
    },
    whenBlocked: ({ object }, error) => {
      const resumed = object.metadata.annotations?.[resumeAnnotation];
      return { status: conclusiveStatus({ ...object.status, resumed }, blockedPhase(error), now()) };
    },
    events: eventsOf,
    cleanUp: async (object) => {
      if (!object.spec?.suspend) await removeChildren({ ...setup, caches, object }, storedSteps(object));
      const discardAt = afterTimeToLive(object.status?.completionTime, object.spec?.transfer?.keepSeconds);
      if (!discardAt || now() < discardAt) return { requeueAt: discardAt };
      await discardTemporary(setup.client, object.metadata.namespace!, ownerOf(scenarios, object));
      return {};
    },
    expiresAt: (object) => expiryOf(setup, objects, object),
    // A pass costs time for each child, so in a large sweep, children that change close together share one pass.
    minIntervalMs: ({ spec }) => {
      const children = childCount(spec?.actions ?? []);
      return children > 20 ? Math.min(children, maximumChildren) : 0;
    },
    upstreamFinalizer: finalizers.scenario,
    runOnce: { children: [...caches.values()], isRecorded },
  };
}
