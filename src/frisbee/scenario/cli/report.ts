import {
  basicReport,
  type Outcome,
  type Part,
  type Report,
  type Reporter,
  type Sweep,
  type Timing,
  timeAtWork,
  timingOf,
} from "../../../report/report.ts";
import { withSpeedUps } from "../../../report/scaling.ts";
import { withTrimmedNumbers } from "../../../report/text.ts";
import { childName } from "../api/children.ts";
import { needsOf } from "../api/graph.ts";
import { pointCount, variablesAt } from "../api/matrix.ts";
import { type ActionType, maximumPoints } from "../api/spec.ts";
import { hasStepEnded, type StepPhase, type StoredScenario, scenarios } from "../api/status.ts";
import { type Step, storedSteps } from "../api/steps.ts";
import { scalingOf } from "./scaling.ts";

/** A step, as `muster report -o json` prints it. */
interface StepReport extends Timing {
  name: string;
  action: ActionType;
  phase: StepPhase;
  message?: string;
  assertion?: string;
  after: string[];
  children: Outcome[];
}

function childrenOf(scenario: StoredScenario, { action, record }: Step, now: number): Outcome[] {
  return Array.from(
    { length: action.delete ? 0 : Math.min(pointCount(action), maximumPoints) },
    (_, index) => {
      const child = record.children?.[index] ?? {};
      const { phase = hasStepEnded(record) ? "Skipped" : "Waiting", attempts = 0 } = child;
      const { reason, message, lastFailure, cpuSeconds, peakMemoryBytes } = child;
      return {
        ...{ name: childName(scenario, action, index), phase, reason, message, attempts, lastFailure },
        ...{ ...timingOf(child, now), cpuSeconds, peakMemoryBytes },
        matrix: variablesAt(action, index),
        outputs: withTrimmedNumbers(child.outputs),
      };
    },
  );
}

function partsOf({ children, ...step }: StepReport): Part[] {
  const outcomes: Outcome[] =
    children.length > 0 ? children : [{ ...step, attempts: Number(!!step.creationTime) }];
  return outcomes.map((child) => {
    const isEndedByOthers = child.phase === "Stopped" || child.phase === "Skipped";
    return {
      ...child,
      phase: child.phase === "Stopped" && step.phase === "Deleted" ? "Deleted" : child.phase,
      message: child.message ?? (isEndedByOthers && step.phase !== "Failed" ? step.message : undefined),
      label: step.name,
      keys: { step: step.name, action: step.action, child: child.name },
      type: step.action,
      note: step.assertion && `assertion: ${step.assertion}`,
      isTolerated: child.phase === "Failed" && step.phase === "Success",
      isFault: step.action === "Chaos" || step.action === "Cascade",
    };
  });
}

function reportOnStep(
  scenario: StoredScenario,
  step: Step,
  now: number,
): { data: StepReport; parts: Part[]; sweep?: Sweep } {
  const { action, record } = step;
  const scaling = scalingOf(step);
  const children = withSpeedUps(childrenOf(scenario, step, now), scaling);
  const data = {
    name: action.name,
    action: action.action,
    phase: record.phase,
    message: record.message,
    assertion: record.assertion,
    after: [...new Set(needsOf(action).map((need) => need.name))],
    ...timingOf({ ...record, workSeconds: timeAtWork(children) }, now),
    children,
  };
  const parts = partsOf(data);
  const note = record.assertion && `Its assertion: ${record.assertion}.`;
  return {
    data,
    parts,
    sweep: action.matrix?.length ? { name: action.name, points: parts, scaling, note } : undefined,
  };
}

export function reportOnScenario(scenario: StoredScenario, now: number): Report {
  const steps = storedSteps(scenario)
    .filter(({ record }) => !record.system)
    .map((step) => reportOnStep(scenario, step, now));
  return {
    ...basicReport(scenarios.kind, scenario, now, { startTime: scenario.metadata.creationTimestamp }),
    data: { steps: steps.map(({ data }) => data) },
    noun: "step",
    typeHeading: "action",
    parts: steps.flatMap(({ parts }) => parts),
    sweeps: steps.flatMap(({ sweep }) => sweep ?? []),
  };
}

export const scenarioReporter: Reporter<StoredScenario> = { reportOf: reportOnScenario };
