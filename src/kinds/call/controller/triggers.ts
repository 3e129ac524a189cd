import { ExpressionError } from "../../../frisbee/expressions/error.ts";
import type { Jobs } from "../../../frisbee/expressions/functions.ts";
import { readAlert } from "../../../frisbee/expressions/metrics.ts";
import type { StateExpression } from "../../../frisbee/expressions/state.ts";
import type { Phase } from "../../../frisbee/lifecycle.ts";
import { keyOf } from "../../../kube/objects.ts";
import type { Trigger } from "../api/compile.ts";
import { jobName } from "../api/names.ts";
import type { Result } from "../api/status.ts";
import type { Pass } from "./context.ts";
import { FieldError } from "./errors.ts";
import { QueryPoller, queryIntervalMs } from "./prometheus.ts";

export interface TriggerState {
  /** Whether the trigger's condition is true. It is unset while the answer is not known. */
  holds?: boolean;
  /** The message for when the condition does not hold. It names the field. */
  note: string;
  /** How soon to evaluate the trigger again, if its value can change without any object changing. */
  delayMs?: number;
}

function readState(
  field: string,
  expression: StateExpression,
  name: string,
  results: Result[],
): TriggerState {
  const jobs: Jobs = { Pending: [], Running: [], Success: [], Failed: [] };
  for (const [index, { phase }] of results.entries()) jobs[phase as Phase]?.push(jobName(name, index));
  for (const names of Object.values(jobs)) names.sort();
  try {
    return { holds: expression(jobs), note: `${field} is false` };
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    return { holds: false, note: `${field} counts as false: ${error.message}` };
  }
}

function readQuery(pass: Pass, field: string, query: string, askedSince?: number): TriggerState {
  const {
    options: { prometheus },
    state,
    call,
    enqueue,
    now,
  } = pass;
  if (!prometheus) throw new FieldError(field, `no Prometheus is known; the operator needs --prometheus-url`);
  const key = keyOf(call);
  const poller = state.pollers.get(query) ?? new QueryPoller(prometheus, query, () => enqueue(key));
  state.pollers.set(query, poller);
  const { answer, isFresh } = poller.read(now, askedSince);
  const delayMs = queryIntervalMs;
  if (!answer) return { note: `${field} is being asked of Prometheus`, delayMs };
  if ("holds" in answer)
    return { holds: isFresh ? answer.holds : undefined, note: `${field} is not met`, delayMs };
  if (answer.isQueryWrong) throw new FieldError(field, answer.error);
  return { note: `${field} is unknown: ${answer.error}`, delayMs };
}

/**
 * Evaluates a trigger. An answer from Prometheus counts only if it was requested at or after `askedSince`.
 */
export function readTrigger(
  pass: Pass,
  trigger: Trigger,
  results: Result[],
  askedSince?: number,
): TriggerState {
  const { metadata } = pass.call;
  switch (trigger.type) {
    case "state":
      return readState(trigger.field, trigger.expression, metadata.name, results);
    case "metrics": {
      const { isFiring, note } = readAlert(metadata.annotations, trigger.prefixes);
      return { holds: isFiring, note: `${trigger.field} is not met: ${note}` };
    }
    case "promql":
      return readQuery(pass, trigger.field, trigger.query, askedSince);
  }
}
