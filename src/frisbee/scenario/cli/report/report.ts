import { duration } from "../../../../terminal/terminal.ts";
import { childName } from "../../api/children.ts";
import { needsOf } from "../../api/graph.ts";
import { pointCount, variablesAt } from "../../api/matrix.ts";
import type { ActionType } from "../../api/spec.ts";
import { maximumPoints } from "../../api/spec.ts";
import type { StepPhase, StoredScenario } from "../../api/status.ts";
import { hasStepEnded } from "../../api/status.ts";
import type { Step } from "../../api/steps.ts";
import { storedSteps } from "../../api/steps.ts";

/** A Scenario's outcome as plain data. `muster report -o json` prints this, and the other formats are made from it. */

export interface Timing {
  creationTime?: string;
  startTime?: string;
  completionTime?: string;
  /** The time from the child's creation until its work began, or until it ended if its work never began. */
  waitSeconds?: number;
  workSeconds?: number;
}

export interface ChildReport extends Timing {
  name: string;
  phase: string;
  reason?: string;
  message?: string;
  attempts: number;
  lastFailure?: string;
  matrix: Record<string, string>;
  outputs: Record<string, string>;
}

export interface StepReport extends Timing {
  name: string;
  action: ActionType;
  phase: StepPhase;
  message?: string;
  assertion?: string;
  after: string[];
  children: ChildReport[];
}

export interface Report extends Timing {
  name: string;
  namespace?: string;
  phase: string;
  reason?: string;
  message?: string;
  warnings: string[];
  steps: StepReport[];
}

function timingOf({ creationTime, startTime, completionTime }: Timing, now: number): Timing {
  const seconds = (from?: string, to = completionTime): number | undefined =>
    from ? Math.max(0, Math.round(((to ? Date.parse(to) : now) - Date.parse(from)) / 1000)) : undefined;
  return {
    creationTime,
    startTime,
    completionTime,
    waitSeconds: seconds(creationTime, startTime),
    workSeconds: seconds(startTime),
  };
}

function childrenOf(scenario: StoredScenario, { action, record }: Step, now: number): ChildReport[] {
  return Array.from(
    { length: action.delete ? 0 : Math.min(pointCount(action), maximumPoints) },
    (_, index) => {
      const child = record.children?.[index] ?? {};
      const {
        phase = hasStepEnded(record) ? "Skipped" : "Waiting",
        reason,
        message,
        attempts = 0,
        lastFailure,
        outputs = {},
      } = child;
      const name = childName(scenario, action, index);
      return {
        name,
        phase,
        reason,
        message,
        attempts,
        lastFailure,
        ...timingOf(child, now),
        matrix: variablesAt(action, index),
        // Fortran and printf pad their numbers.
        outputs: Object.fromEntries(
          Object.entries(outputs).map(([key, value]) => [
            key,
            isNumeric(value.trim()) ? value.trim() : value,
          ]),
        ),
      };
    },
  );
}

export function reportOf(scenario: StoredScenario, now: number): Report {
  const { name, namespace, creationTimestamp } = scenario.metadata;
  const { phase = "Pending", reason, message, completionTime, conditions = [] } = scenario.status ?? {};
  const steps = storedSteps(scenario)
    .filter(({ record }) => !record.system)
    .map((step): StepReport => {
      const { action, record } = step;
      return {
        name: action.name,
        action: action.action,
        phase: record.phase,
        message: record.message,
        assertion: record.assertion,
        after: [...new Set(needsOf(action).map((need) => need.name))],
        ...timingOf(record, now),
        children: childrenOf(scenario, step, now),
      };
    });
  const warnings = conditions.filter(({ type }) => type === "Warning").map((condition) => condition.message);
  const timing = timingOf(
    { creationTime: creationTimestamp, startTime: creationTimestamp, completionTime },
    now,
  );
  return { name, namespace, phase, reason, message, ...timing, warnings, steps };
}

/** One line of a table: a child, or a step that has none. */
export interface Row extends ChildReport {
  step: StepReport;
  /** The step's name, with the point if it has a matrix. */
  label: string;
}

export function rowsOf({ steps }: Report): Row[] {
  return steps.flatMap((step) => {
    const children =
      step.children.length > 0
        ? step.children
        : [{ ...step, attempts: Number(!!step.creationTime), matrix: {}, outputs: {} }];
    return children.map((child) => {
      const point = Object.entries(child.matrix).map((pair) => pair.join("="));
      const isEndedByOthers = child.phase === "Stopped" || child.phase === "Skipped";
      const phase = child.phase === "Stopped" && step.phase === "Deleted" ? "Deleted" : child.phase;
      const message =
        child.message ?? (isEndedByOthers && step.phase !== "Failed" ? step.message : undefined);
      return { ...child, phase, message, step, label: [step.name, ...point].join(" ") };
    });
  });
}

/** Makes text safe between tags and in quoted attributes. XML has no way to write most control characters. */
export function escapeMarkup(text: string): string {
  return text
    .replace(/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, "\ufffd")
    .replace(/[&<>"'\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function isNumeric(text: string | undefined): boolean {
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text ?? "") && Number.isFinite(Number(text));
}

export function timeTaken(seconds: number | undefined): string {
  return seconds === undefined ? "" : duration(seconds * 1000);
}
