import type { Sweep } from "../../../report/report.ts";
import { fieldsOf, pathOfField, placesAt, pointCount } from "../api/matrix.ts";
import { type Action, maximumPoints, type Variable } from "../api/spec.ts";
import type { Step } from "../api/steps.ts";

/** Finds out whether a matrix is a scaling study, and how large its MiniCluster is at each point. */

type SizeField = "size" | "tasks";

function valuesFor(variable: Variable, wanted: SizeField): number[] | undefined {
  return fieldsOf(variable)
    .find(({ field }) => pathOfField(field).join() === wanted)
    ?.values.map(Number);
}

function countAt(action: Action, index: number, field: SizeField): number {
  const set = placesAt(action, index).flatMap(
    (variable) => valuesFor(variable, field)?.[variable.place] ?? [],
  );
  return set.at(-1) ?? action.minicluster?.[field] ?? 1;
}

/** No tasks stand for one in each pod, and so does the default of 1 under every runtime but Flux. */
function tasksAt(action: Action, index: number): number {
  const tasks = countAt(action, index, "tasks");
  const isOnePerPod = tasks === 0 || (tasks === 1 && (action.minicluster?.runtime ?? "flux") !== "flux");
  return isOnePerPod ? countAt(action, index, "size") : tasks;
}

/** If one variable sets the pods and another the tasks, the study is over the tasks, since they share the work. */
export function scalingOf({ action, record }: Step): Sweep["scaling"] {
  const varying = (field: SizeField): Variable | undefined =>
    action.matrix?.find((variable) => new Set(valuesFor(variable, field)).size > 1);
  const [ofPods, ofTasks] = [varying("size"), varying("tasks")];
  const variable = ofTasks ?? ofPods;
  if (!action.minicluster || !variable) return undefined;
  const sizes = Array.from({ length: Math.min(pointCount(action), maximumPoints) }, (_, index) =>
    variable === ofPods ? countAt(action, index, "size") : tasksAt(action, index),
  );
  const isCoarse = !!record.children?.some(
    ({ phase, workSeconds }) => phase === "Success" && workSeconds === undefined,
  );
  return sizes.every((size) => size > 0) ? { variable: variable.name, sizes, isCoarse } : undefined;
}
