import type { Action } from "./spec.ts";
import type { StepRecord, StoredScenario } from "./status.ts";

/** Frisbee's system Services. Each is deployed before the actions if it is needed and its Template is installed. */
export const systemActions: Action[] = ["prometheus", "grafana", "dataviewer"].map((name) => ({
  name,
  action: "Service",
  service: { templateRef: `frisbee.system.telemetry.${name}` },
}));

/** An action, or a system Service, with the record of how it has gone. */
export interface Step {
  action: Action;
  record: StepRecord;
}

/** Pairs the records of a Scenario with its actions. A Scenario that has not begun has only waiting steps. */
export function stepsOf(actions: Action[], records: StepRecord[] | undefined): Step[] {
  if (!records) return actions.map((action) => ({ action, record: { name: action.name, phase: "Waiting" } }));
  return records.flatMap((record) => {
    const action = (record.system ? systemActions : actions).find(({ name }) => name === record.name);
    return action ? [{ action, record }] : [];
  });
}

export function storedSteps({ spec, status }: StoredScenario): Step[] {
  return stepsOf(spec?.actions ?? [], status?.steps);
}

export function stepNamed(steps: Step[], name: string): Step {
  return steps.find(({ action }) => action.name === name)!;
}

export function firstLine(text = ""): string {
  return text.split("\n", 1)[0] ?? "";
}
