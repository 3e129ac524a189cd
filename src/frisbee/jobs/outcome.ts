import { BlockedError, describeRefusal, isRefusal } from "../../controller/blocked.ts";
import { setConditions } from "../../controller/conditions.ts";
import type { NewEvent } from "../../controller/events.ts";
import type { Managed, Result } from "../../controller/reconciler.ts";
import type { ParsedSpec } from "../../controller/spec.ts";
import { specToFollow, specToStart } from "../../controller/spec.ts";
import { describeProblems } from "../../schema/parse-spec.ts";
import type { Problem } from "../../schema/rules.ts";
import { FieldError, TerminalError, timeAfter, WaitError } from "../errors.ts";
import type { Lifecycle } from "../lifecycle.ts";
import { invalidSpecCondition } from "../names.ts";
import type { PhaseAndReason } from "./phase.ts";
import { failed } from "./phase.ts";
import { statusOf } from "./status.ts";

/** How the errors that end or delay a pass become the status of a Scenario, a Cluster, a Cascade or a Chaos. */

/** Turns what a pass threw into its phase, and says when to try again. It rethrows an error that it does not know. */
export function explainError(
  error: unknown,
  now: number,
): Omit<Result<Managed>, "status"> & { summary: PhaseAndReason } {
  const pending = (message: string): PhaseAndReason => ({ phase: "Pending", reason: "Pending", message });
  if (error instanceof TerminalError)
    return { summary: { ...failed(error.message), isSpecInvalid: error instanceof FieldError } };
  if (error instanceof WaitError)
    return {
      summary: pending(error.message),
      dependencies: error.until.dependencies,
      requeueAt: timeAfter(error.until, now),
    };
  if (!isRefusal(error)) throw error;
  return { summary: pending(describeRefusal(error)), error };
}

/** The phase of an object whose spec is invalid, or is meant for a newer operator. */
export function blockedPhase({ isFinal, message, reason }: BlockedError): PhaseAndReason {
  return isFinal
    ? { ...failed(message), isSpecInvalid: true }
    : { phase: "Pending", reason: reason === "OperatorOutdated" ? reason : "Pending", message };
}

/** Throws if a spec has any of these problems. */
export function refuseProblems(problems: Problem[]): void {
  if (problems.length > 0) throw new BlockedError("InvalidSpec", describeProblems(problems));
}

/** Like `statusOf`, but every failure has the condition that scripts wait for, whatever its cause. */
export function conclusiveStatus<S extends Lifecycle>(progress: S, summary: PhaseAndReason, now: number): S {
  const status = statusOf(progress, summary, now);
  const { phase, reason, message } = summary;
  if (phase !== "Failed") return status;
  const condition = { type: "UnexpectedTermination", status: "True", reason, message } as const;
  return { ...status, conditions: setConditions(status.conditions, [condition], now) };
}

/** Adds the condition that names the optional parts that are missing, and that the work runs without. */
export function withSkipped<S extends Lifecycle>(status: S, skipped: string[], now: number): S {
  const message = `running without ${[...new Set(skipped)].join("; ")}`;
  const condition = { type: "Warning", status: "True", reason: "Skipped", message } as const;
  return skipped.length > 0
    ? { ...status, conditions: setConditions(status.conditions, [condition], now) }
    : status;
}

export function phaseEvents(
  { status }: Managed,
  { phase, reason = "", message = "" }: Lifecycle,
): NewEvent[] {
  return phase === status?.phase
    ? []
    : [{ type: phase === "Failed" ? "Warning" : "Normal", reason, message }];
}

/** The exit code of `muster run`. */
export function exitCodeOf({ status }: Managed): number {
  if (status?.phase !== "Failed") return 0;
  return status.conditions?.some(({ type }) => type === invalidSpecCondition) ? 2 : 1;
}

/** The spec to work from, and why nothing may start just now, if nothing may. */
export function specAndPause<Spec extends { suspend?: boolean }>(
  parsed: ParsedSpec<Spec>,
  hasBegun: boolean,
): { spec: Spec; pauseReason?: string } {
  const spec = hasBegun ? specToFollow(parsed) : specToStart(parsed);
  if (parsed.state === "newer") return { spec, pauseReason: parsed.message };
  return { spec, pauseReason: spec.suspend ? "spec.suspend is set" : undefined };
}
