import { type Condition, setConditions } from "../controller/conditions.ts";
import type { NewEvent } from "../controller/events.ts";
import { earliest, type Result } from "../controller/reconciler.ts";
import type { Repeatable } from "./api.ts";

/** Says how the runs of a parent with `repeat` are going. The phase cannot say that, since such a parent never ends. */

type Status = NonNullable<Repeatable["status"]>;

const overdueType = "Overdue";

function describeLastRun({ lastRun }: Status): string | undefined {
  if (lastRun?.phase !== "Failed") return lastRun && "the last run succeeded";
  return `the last run failed (${lastRun.name}: ${lastRun.message?.split("\n")[0]})`;
}

function describeOverdue({ successDueTime, lastSuccessTime }: Status): string {
  return `overdue since ${successDueTime}: no run has succeeded ${lastSuccessTime ? `since ${lastSuccessTime}` : "yet"}`;
}

function healthOf({ phase, lastRun }: Status, isOverdue: boolean): string | undefined {
  if (phase === "Failed" || lastRun?.phase === "Failed") return "Failing";
  return isOverdue ? "Overdue" : lastRun && "Healthy";
}

/** Adds a parent's health to the result of a pass, whether or not that pass could start a run. Any other object has none. */
export function withRunHealth<T extends Repeatable & { spec?: { repeat?: unknown; suspend?: boolean } }>(
  { spec }: T,
  result: Result<T>,
  now: number,
): Result<T> {
  if (!result.status || !(spec?.repeat ?? result.status.health)) return result;
  const status: Status = result.status;
  const dueAt = spec?.repeat && !spec.suspend ? Date.parse(status.successDueTime ?? "") : NaN;
  const overdue = now >= dueAt ? describeOverdue(status) : undefined;
  const condition = { type: overdueType, status: "True", reason: "RunOverdue" } as const;
  const wanted = overdue ? [{ ...condition, message: overdue }] : [];
  const isRepeating = !!spec?.repeat && status.phase !== "Failed";
  const history = isRepeating ? [overdue, describeLastRun(status)] : [];
  return {
    ...result,
    status: {
      ...result.status,
      health: spec?.repeat ? healthOf(status, !!overdue) : undefined,
      message: [...history, status.message].filter(Boolean).join("; "),
      conditions: setConditions(status.conditions, wanted, now, [overdueType]),
    },
    requeueAt: earliest(result.requeueAt, now < dueAt ? dueAt : undefined),
  };
}

/** The Warning for a parent that has just become overdue. */
export function overdueEvents(previous: Status | undefined, next: Status): NewEvent[] {
  const isOverdue = ({ type }: Condition): boolean => type === overdueType;
  const condition = next.conditions?.find(isOverdue);
  if (!condition || previous?.conditions?.some(isOverdue)) return [];
  return [{ type: "Warning", reason: condition.reason, message: next.message ?? condition.message }];
}
