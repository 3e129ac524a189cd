import { describeRefusal, isRefusal } from "../../../controller/blocked.ts";
import { setConditions } from "../../../controller/conditions.ts";
import type { Result } from "../../../controller/reconciler.ts";
import { earliest } from "../../../controller/reconciler.ts";
import { timestamp } from "../../../kube/objects.ts";
import { someOf } from "../../../terminal/names.ts";
import { isActive } from "../../children.ts";
import { FieldError } from "../../errors.ts";
import { conclusiveStatus } from "../../jobs/outcome.ts";
import type { PhaseAndReason } from "../../jobs/phase.ts";
import { failed } from "../../jobs/phase.ts";
import { withAllScheduled } from "../../jobs/status.ts";
import { isCleanUp, needsOf } from "../api/graph.ts";
import type { ScenarioStatus, StepRecord, StoredScenario } from "../api/status.ts";
import { hasStepEnded } from "../api/status.ts";
import type { Step } from "../api/steps.ts";
import { checkAssertions, unansweredAssertion } from "./assertions.ts";
import type { ScenarioPass } from "./context.ts";
import { checkDepends } from "./dependencies.ts";
import { launchStep } from "./launch.ts";
import { endStep, observeStep } from "./observe.ts";
import { advanceDeletion, removeChildren } from "./removal.ts";

/** One pass over a Scenario that has begun: observe the steps, find a failure, start what is due, and sum up. */

function failureOfSteps(steps: Step[]): ScenarioStatus["failure"] {
  const { record } =
    steps.find(
      (step) => step.record.phase === "Failed" || (step.record.system && hasStepEnded(step.record)),
    ) ?? {};
  if (!record) return undefined;
  const message = record.system ? `the system Service ${record.name} has ended` : `${record.name} failed`;
  return { reason: "AtLeastOneJobHasFailed", message: [message, record.message].filter(Boolean).join(": ") };
}

/** After a failure, only the clean-up actions go on, with whatever they need to be running. */
function stopOthers({ steps, now }: ScenarioPass): void {
  const open = steps.filter(({ record }) => !hasStepEnded(record) && !record.system);
  const servers = open
    .flatMap(({ action }) => (isCleanUp(action) ? needsOf(action) : []))
    .flatMap(({ name, relation }) => (relation === "running" || relation === "ready" ? [name] : []));
  for (const step of open) {
    const { action, record } = step;
    // A clean-up action that would never end by itself has nothing left to delete it.
    if (isCleanUp(action) && !steps.some((other) => other.action.delete?.jobs.includes(action.name)))
      continue;
    if (record.phase === "Waiting") endStep(step, "Skipped", "the Scenario had failed", now());
    else if (!servers.includes(action.name)) endStep(step, "Stopped", "the Scenario had failed", now());
  }
}

async function advanceStep(pass: ScenarioPass, step: Step): Promise<void> {
  const { action, record } = step;
  const { now, pauseReason } = pass;
  if (record.phase === "Waiting") {
    const dependencies = checkDepends(pass, step);
    if (dependencies.state === "never") {
      pass.failure ??= {
        reason: "Failed",
        message: `${action.name} can never start: it ${dependencies.message}`,
      };
      return endStep(step, "Skipped", `it ${dependencies.message}`, now());
    }
    if (dependencies.state === "waits") return void (record.message = dependencies.message);
    if (pauseReason) return void (record.message = `waits, since ${pauseReason}`);
    Object.assign(record, { phase: "Pending", message: undefined, creationTime: timestamp(now()) });
  }
  if (!isActive(record) || pauseReason) return;
  await (action.delete ? advanceDeletion(pass, step) : launchStep(pass, step));
}

function summarize(pass: ScenarioPass): PhaseAndReason {
  const { failure, pauseReason } = pass;
  const records = pass.steps.map(({ record }) => record).filter(({ system }) => !system);
  const open = records.filter((record) => !hasStepEnded(record));
  const names = (some: StepRecord[]): string => someOf(some.map(({ name }) => name));
  if (failure && open.length === 0) return failed(failure.message, failure.reason);
  if (failure)
    return {
      phase: "Running",
      reason: "CleaningUp",
      message: `waiting for ${names(open)}; ${failure.message}`,
    };
  if (open.length === 0)
    return (
      unansweredAssertion(pass) ?? {
        phase: "Success",
        reason: "AllJobsAreSuccessful",
        message: `${records.length} of ${records.length} actions succeeded`,
      }
    );
  const waiting =
    open.find(({ phase }) => phase === "Pending") ?? open.find(({ phase }) => phase === "Waiting");
  const heldUp = open
    .flatMap(({ children = [] }) => children)
    .find(({ phase, message }) => phase === "Running" && message);
  if (!waiting)
    return {
      phase: "Running",
      reason: "AtLeastOneJobIsRunning",
      message: [`${names(open)} running`, heldUp?.message].filter(Boolean).join("; "),
    };
  const scheduled = `Scheduled jobs: '${records.filter(({ creationTime }) => creationTime).length}/${records.length}'`;
  const wait =
    waiting.message && `${waiting.name}${waiting.phase === "Pending" ? ":" : ""} ${waiting.message}`;
  return {
    phase: "Pending",
    reason: "Pending",
    message: [scheduled, pauseReason ?? wait].filter(Boolean).join("; "),
  };
}

function statusAfter(pass: ScenarioPass): ScenarioStatus {
  const { object, steps, failure, now } = pass;
  const summary = summarize(pass);
  const actions = steps.filter(({ record }) => !record.system);
  const started = actions.flatMap(({ record }) => (record.creationTime ? [record.name] : []));
  let progress: ScenarioStatus = {
    ...object.status,
    failure,
    steps: steps.map(({ record }) => record),
    scheduledJobs: [...new Set([...(object.status?.scheduledJobs ?? []), ...started])],
  };
  if (started.length === actions.length)
    progress = withAllScheduled(progress, "AtLeastOneJobIsRunning", now());
  if (summary.reason !== "AssertError") return conclusiveStatus(progress, summary, now());
  const condition = {
    type: "AssertError",
    status: "True",
    reason: summary.reason,
    message: summary.message,
  } as const;
  return conclusiveStatus(
    { ...progress, conditions: setConditions(progress.conditions, [condition], now()) },
    summary,
    now(),
  );
}

function findFailure(pass: ScenarioPass): void {
  try {
    pass.failure ??= checkAssertions(pass) ?? failureOfSteps(pass.steps);
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    pass.failure = { reason: "Failed", message: error.message };
  }
  if (pass.failure) stopOthers(pass);
}

export async function advanceScenario(pass: ScenarioPass): Promise<Result<StoredScenario>> {
  const { steps, wakeUps, pauseReason, now } = pass;
  for (const step of steps) observeStep(pass, step);
  findFailure(pass);
  const hadFailed = !!pass.failure;
  let error: unknown;
  for (const step of steps) {
    try {
      await advanceStep(pass, step);
    } catch (thrown) {
      // The progress of the other steps is still stored, and this step is tried again.
      if (isRefusal(thrown)) step.record.message = describeRefusal(thrown);
      error ??= thrown;
    }
    if (
      !hadFailed &&
      (pass.failure || step.record.phase === "Failed" || (step.action.delete && failureOfSteps(steps)))
    )
      break;
  }
  findFailure(pass);
  if (pass.failure && !hadFailed) wakeUps.times.push(now());
  return {
    status: statusAfter(pass),
    afterWrite: pauseReason ? undefined : () => removeChildren(pass, steps),
    requeueAt: earliest(...wakeUps.times),
    dependencies: wakeUps.dependencies,
    error,
  };
}
