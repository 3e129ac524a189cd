import { timestamp } from "../../../kube/objects.ts";
import { durationMs } from "../../../schema/duration.ts";
import { isFinal } from "../../lifecycle.ts";
import type { Need, Relation } from "../api/graph.ts";
import { needsOf } from "../api/graph.ts";
import { pointCount } from "../api/matrix.ts";
import type { StepChild, StepPhase } from "../api/status.ts";
import { hasStepEnded } from "../api/status.ts";
import type { Step } from "../api/steps.ts";
import { stepNamed } from "../api/steps.ts";
import type { ScenarioPass } from "./context.ts";
import { hasStoppedChild } from "./removal.ts";

/** Whether a step may start: now, later, or never. */
export type DependencyState = { state: "holds" } | { state: "waits" | "never"; message: string };

const holds: DependencyState = { state: "holds" };

const relationPhrases: Record<Relation, string> = {
  running: "to run",
  ready: "to be ready",
  success: "to succeed",
  finished: "to end",
};

const endings: Partial<Record<StepPhase, string>> = {
  Success: "has ended",
  Failed: "has failed",
  Deleted: "was deleted",
  Stopped: "was stopped",
  Skipped: "was skipped",
};

/** Whether all the children of a step have started and none waits. A failure that is tolerated counts as started. */
function isUp({ action, record: { phase, children = [] } }: Step, mustBeReady: boolean): boolean {
  const isChildUp = (child: StepChild): boolean =>
    isFinal(child.phase) || (child.phase === "Running" && (!mustBeReady || !!child.ready));
  return phase === "Running" && children.length === pointCount(action) && children.every(isChildUp);
}

function checkNeed(pass: ScenarioPass, { name, relation }: Need): DependencyState {
  const other = stepNamed(pass.steps, name);
  const { phase, oneShot } = other.record;
  const waits: DependencyState = {
    state: "waits",
    message: `waits for ${name} ${relationPhrases[relation]}`,
  };
  if (relation === "finished")
    return hasStepEnded(other.record) && !hasStoppedChild(pass, other) ? holds : waits;
  if (phase === "Success" && (relation === "success" || oneShot)) return holds;
  if (relation !== "success" && !oneShot && isUp(other, relation === "ready")) return holds;
  return endings[phase]
    ? { state: "never", message: `${waits.message}, but ${name} ${endings[phase]}` }
    : waits;
}

export function checkDepends(pass: ScenarioPass, { action, record }: Step): DependencyState {
  const { object, steps, now, wakeUps, failure } = pass;
  const system = record.system || failure ? [] : steps.filter((step) => step.record.system);
  const needs = [
    ...system.map((step): Need => ({ name: step.action.name, relation: "running", path: [] })),
    ...needsOf(action),
  ];
  const states = needs.map((need) => checkNeed(pass, need));
  const unmet =
    states.find(({ state }) => state === "never") ?? states.find(({ state }) => state === "waits");
  if (unmet) return unmet;
  const dueAt =
    Date.parse(object.metadata.creationTimestamp ?? "") + (durationMs(action.depends?.after ?? "0s") ?? 0);
  if (!action.depends?.after || dueAt <= now()) return holds;
  wakeUps.times.push(dueAt);
  return { state: "waits", message: `waits until ${timestamp(dueAt)}` };
}
