import { quoted, readerInto } from "../../../schema/expression.ts";
import { timeAfter } from "../../errors.ts";
import { noJobs } from "../../expressions/state.ts";
import type { PhaseAndReason } from "../../jobs/phase.ts";
import { failed } from "../../jobs/phase.ts";
import type { Trigger } from "../../triggers/compile.ts";
import { jobsByPhase, readTrigger } from "../../triggers/read.ts";
import { assertionOf } from "../api/check.ts";
import type { Action } from "../api/spec.ts";
import type { ScenarioStatus } from "../api/status.ts";
import { countsAsSuccess } from "../api/status.ts";
import type { Step } from "../api/steps.ts";
import type { ScenarioPass } from "./context.ts";

/** How long a Scenario whose actions have ended waits for Prometheus to answer an assertion. */
const answerMs = 35_000;

function triggerOf(
  { spec: { actions }, state }: ScenarioPass,
  { action, record }: Step,
): Trigger | undefined {
  state.assertions ??= new Map(
    actions.map(({ name }, position) => [name, assertionOf(actions, position, readerInto([]))]),
  );
  return record.system ? undefined : state.assertions.get(action.name);
}

function describeAssertion({ name, assert }: Action): string {
  return `the assertion of ${name}, ${quoted(assert?.state || assert?.promql || assert?.metrics || "")},`;
}

/** To an assertion, an action whose only child has failed has failed, even if that is tolerated. */
function assertedPhase({ action, record }: Step): string {
  if (!countsAsSuccess(record)) return record.phase;
  return !action.matrix && record.children?.[0]?.phase === "Failed" ? "Failed" : "Success";
}

/** Checks the assertion of every action that has started, and returns the failure if one is broken. */
export function checkAssertions(pass: ScenarioPass): ScenarioStatus["failure"] {
  const steps = pass.steps.filter(({ record }) => !record.system);
  // Teardown stops what the assertions are about.
  const isTearingDown = steps.some(
    ({ action, record }) => action.delete && action.name === "teardown" && record.creationTime,
  );
  const jobs = jobsByPhase(steps.map((step) => ({ name: step.record.name, phase: assertedPhase(step) })));
  for (const step of steps) {
    const { action, record } = step;
    const trigger = record.creationTime && triggerOf(pass, step);
    if (!trigger) continue;
    if (isTearingDown && (trigger.type === "state" || record.assertion === "Held")) continue;
    const reading = readTrigger(pass, trigger, jobs);
    pass.wakeUps.times.push(timeAfter(reading, pass.now()));
    if (reading.holds === undefined || reading.isUnanswered) record.assertion ??= "Unanswered";
    // `state` describes the good case, while `metrics` and `promql` describe the bad case.
    else record.assertion = reading.holds === (trigger.type === "state") ? "Held" : "Broken";
    if (record.assertion !== "Broken") continue;
    const cause = trigger.type === "state" ? reading.note : `${trigger.field} holds`;
    return { reason: "AssertError", message: `${describeAssertion(action)} is broken: ${cause}` };
  }
  return undefined;
}

/** What keeps a Scenario whose actions have all succeeded from succeeding: an assertion that has had no answer. */
export function unansweredAssertion(pass: ScenarioPass): PhaseAndReason | undefined {
  const step = pass.steps.find(({ record }) => record.assertion === "Unanswered");
  const trigger = step && triggerOf(pass, step);
  if (!trigger) return undefined;
  const message = `${describeAssertion(step.action)} has not passed: ${readTrigger(pass, trigger, noJobs).note}`;
  const endedAt = Math.max(...pass.steps.map(({ record }) => Date.parse(record.completionTime ?? "") || 0));
  const mayYetAnswer = trigger.type === "promql" && pass.now() < endedAt + answerMs;
  return mayYetAnswer
    ? { phase: "Running", reason: "AtLeastOneJobIsRunning", message }
    : failed(message, "AssertError");
}
