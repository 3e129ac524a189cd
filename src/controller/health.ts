import { type Condition, setConditions } from "./conditions.ts";

/**
 * The conditions of the kstatus convention, by which Flux CD and Helm's `--wait` judge any object. `Reconciling` means
 * that it is in progress, `Stalled` that it has failed, and the lack of both that it is as it should be.
 */

const healthTypes = ["Reconciling", "Stalled"];

interface Summary {
  phase?: string;
  message?: string;
  conditions?: Condition[];
}

/**
 * A status's conditions, followed by the one for its health if it needs one. `isUp` is set for an object that is meant
 * to stay as it now is, and not to end.
 */
export function withHealth(
  { phase, message = "", conditions = [] }: Summary,
  previous: Condition[] | undefined,
  isUp: boolean,
  now: number,
): Condition[] | undefined {
  const hasSucceeded = phase === "Succeeded" || phase === "Success";
  const type = phase === "Failed" ? "Stalled" : hasSucceeded || isUp ? undefined : "Reconciling";
  const kept = [
    ...conditions.filter((each) => !healthTypes.includes(each.type)),
    ...(previous ?? []).filter((each) => each.type === type),
  ];
  const health = type
    ? [{ type, status: "True", reason: phase || "Pending", message: message.split("\n")[0]! } as const]
    : [];
  return setConditions(kept, health, now);
}
