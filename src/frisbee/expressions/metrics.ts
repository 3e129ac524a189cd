import { durationMs } from "../../schema/duration.ts";
import { ExpressionError, quoted } from "../../schema/expression.ts";
import { quantityPattern } from "../../schema/fields.ts";
import { compilePattern } from "../../schema/pattern.ts";

const query = String.raw`\w+\(\)\s+of\s+query\(\w+/\d+/.+,\s+\w+,\s+\w+\)`;
const form = String.raw`^\s*${query}\s+is\s+\w+\(([^()]*)\)\s*(?:for\s+\((\w+)\))?\s*(?:every\((\w+)\))?\s*$`;

/**
 * Checks that a Grafana alert has Frisbee's syntax. Muster does not evaluate the alert: an outside source
 * does, and reports it in annotations.
 */
export function checkMetrics(source: string): void {
  const found = compilePattern(form).exec(source) as (string | undefined)[] | null;
  if (!found)
    throw new ExpressionError(
      "must have the form avg() of query(DASHBOARD/PANEL/METRIC, 1m, now) is above(300M)",
    );
  const [, list = "", ...periods] = found;
  const parameters = list.trim() ? list.split(",").map((parameter) => parameter.trim()) : [];
  if (parameters.length > 2 || !parameters.every((parameter) => quantityPattern.test(parameter)))
    throw new ExpressionError(`the evaluator takes up to two quantities, not ${quoted(list)}`);
  const bad = periods.find(
    (period) => period && durationMs(period) === undefined && !/^\d+[dwy]$/.test(period),
  );
  if (bad) throw new ExpressionError(`${quoted(bad)} is not a duration`);
}

export interface Alert {
  isFiring: boolean;
  /** Whether a source has said that the alert fires, or that it is ok. */
  isAnswered?: boolean;
  /** Why the alert is not firing. It is empty if the alert is firing. */
  note: string;
}

const keys = ["name", "state", "details", "timestamp"];
const rfc3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

/**
 * Reads an alert from the annotations under the first of `prefixes` that has any. A malformed alert counts as
 * not firing.
 */
export function readAlert(annotations: Record<string, string> | undefined, prefixes: string[]): Alert {
  const notFiring = (note: string): Alert => ({ isFiring: false, note });
  const prefix = prefixes.find((each) => keys.some((key) => annotations?.[`${each}/${key}`] !== undefined));
  if (!prefix)
    return notFiring(`nothing has answered it: no alert source has set the annotations ${prefixes.at(-1)}/*`);
  const missing = keys.find((key) => annotations?.[`${prefix}/${key}`] === undefined);
  if (missing) return notFiring(`the annotation ${prefix}/${missing} is missing`);
  const { [`${prefix}/state`]: state = "", [`${prefix}/timestamp`]: time = "" } = annotations ?? {};
  if (!rfc3339.test(time) || Number.isNaN(Date.parse(time)))
    return notFiring(`the annotation ${prefix}/timestamp is ${quoted(time)}, not an RFC 3339 time`);
  if (state === "ok") return { isFiring: false, isAnswered: true, note: `its alert is ok, as of ${time}` };
  if (state !== "alerting")
    return notFiring(`the annotation ${prefix}/state is ${quoted(state)}, not alerting or ok`);
  return { isFiring: true, isAnswered: true, note: "" };
}
