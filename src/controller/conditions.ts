import { timestamp } from "../kube/objects.ts";

export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

export type NewCondition = Omit<Condition, "lastTransitionTime">;

/**
 * Sets conditions by type. Each keeps its `lastTransitionTime` for as long as its status stays the same.
 * Conditions of other types are kept, unless `removing` names them.
 */
export function setConditions(
  previous: Condition[] | undefined,
  next: NewCondition[],
  now: number,
  removing: string[] = [],
): Condition[] | undefined {
  const isKept = (type: string): boolean =>
    !removing.includes(type) || next.some((each) => each.type === type);
  const byType = new Map(previous?.filter(({ type }) => isKept(type)).map((each) => [each.type, each]));
  for (const condition of next) {
    const old = byType.get(condition.type);
    const lastTransitionTime = old?.status === condition.status ? old.lastTransitionTime : timestamp(now);
    byType.set(condition.type, { ...condition, lastTransitionTime });
  }
  return byType.size > 0 ? [...byType.values()] : undefined;
}

/** The condition that the loop sets on any object whose spec has something that this operator does not know. */
export const outdatedCondition = "OperatorOutdated";
