import type { Setup } from "../../controller/reconciler.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { keyOf } from "../../kube/objects.ts";
import { ExpressionError } from "../../schema/expression.ts";
import { FieldError } from "../errors.ts";
import type { Jobs } from "../expressions/functions.ts";
import { readAlert } from "../expressions/metrics.ts";
import type { StateExpression } from "../expressions/state.ts";
import type { Phase } from "../lifecycle.ts";
import type { Trigger } from "./compile.ts";
import { QueryPoller, queryIntervalMs } from "./prometheus.ts";

export interface TriggerState {
  /** Whether the trigger's condition is true. It is unset while the answer is not known. */
  holds?: boolean;
  /** Set for an alert that no source has reported on. It then does not hold. */
  isUnanswered?: boolean;
  /** The message for when the condition does not hold. It names the field. */
  note: string;
  /** How soon to evaluate the trigger again, if its value can change without any object changing. */
  delayMs?: number;
}

/** What it takes to evaluate the triggers of one object. */
export interface TriggerContext extends Pick<Setup, "options" | "enqueue" | "now"> {
  object: KubeObject;
  /** The object's Prometheus queries, which last from one pass to the next. */
  state: { pollers: Map<string, QueryPoller> };
}

/** Sorts jobs by their phases, for a state expression. */
export function jobsByPhase(all: { name: string; phase?: string }[]): Jobs {
  const jobs: Jobs = { Pending: [], Running: [], Success: [], Failed: [] };
  for (const { name, phase } of all) jobs[phase as Phase]?.push(name);
  for (const names of Object.values(jobs)) names.sort();
  return jobs;
}

function readState(field: string, expression: StateExpression, jobs: Jobs): TriggerState {
  try {
    return { holds: expression(jobs), note: `${field} is false` };
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    return { holds: false, note: `${field} counts as false: ${error.message}` };
  }
}

function readQuery(context: TriggerContext, field: string, query: string, askedSince?: number): TriggerState {
  const {
    options: { prometheus },
    state,
    object,
    enqueue,
    now,
  } = context;
  if (!prometheus) throw new FieldError(field, `no Prometheus is known; the operator needs --prometheus-url`);
  const key = keyOf(object);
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
  context: TriggerContext,
  trigger: Trigger,
  jobs: Jobs,
  askedSince?: number,
): TriggerState {
  const { metadata } = context.object;
  switch (trigger.type) {
    case "state":
      return readState(trigger.field, trigger.expression, jobs);
    case "metrics": {
      const { isFiring, isAnswered, note } = readAlert(metadata.annotations, trigger.prefixes);
      return { holds: isFiring, isUnanswered: !isAnswered, note: `${trigger.field} is not met: ${note}` };
    }
    case "promql":
      return readQuery(context, trigger.field, trigger.query, askedSince);
  }
}
