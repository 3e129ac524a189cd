import type { Reader } from "../../schema/expression.ts";
import type { Problem } from "../../schema/rules.ts";
import { fieldName } from "../../schema/rules.ts";
import { checkMetrics } from "../expressions/metrics.ts";
import type { StateExpression } from "../expressions/state.ts";
import { compileState } from "../expressions/state.ts";
import type { ConditionSpec } from "./schema.ts";

/** A compiled `schedule.event`, `suspendWhen` or `assert`, with the name of its field for messages. */
export type Trigger = { field: string } & (
  | { type: "state"; expression: StateExpression }
  | { type: "metrics"; prefixes: string[] }
  | { type: "promql"; query: string }
);

interface Place {
  /** The condition's path in the spec. */
  path: Problem["path"];
  /** The word that begins the names of its own alert annotations. */
  name: string;
  /** Every condition of the object, this one included. */
  all: (ConditionSpec | undefined)[];
}

export function compileTrigger(
  condition: ConditionSpec | undefined,
  { path, name, all }: Place,
  read: Reader,
): Trigger | undefined {
  const { state, metrics, promql } = condition ?? {};
  const field = (type: string): string => fieldName(["spec", ...path, type]);
  const expression = read([...path, "state"], state || undefined, compileState);
  read([...path, "metrics"], metrics || undefined, checkMetrics);
  if (expression) return { field: field("state"), type: "state", expression };
  if (promql) return { field: field("promql"), type: "promql", query: promql };
  if (!metrics) return undefined;
  // Frisbee has one set of alert annotations. They are ignored if several conditions use alerts, since they
  // cannot say which one fired.
  const isAmbiguous = all.filter((each) => each?.metrics && !each.state).length > 1;
  const prefixes = [`${name}.alert.frisbee.dev`, ...(isAmbiguous ? [] : ["alert.frisbee.dev"])];
  return { field: field("metrics"), type: "metrics", prefixes };
}
