import type { KubeObject } from "../../../kube/objects.ts";
import { timestamp } from "../../../kube/objects.ts";
import { storedSizeOf } from "../../../kube/stored-size.ts";
import type { Usage } from "../../../minicluster/api/usage.ts";
import { durationMs } from "../../../schema/duration.ts";
import { endRecord, isActive, messageBudget, updateRecord } from "../../children.ts";
import { count } from "../../jobs/phase.ts";
import { attemptOf } from "../api/children.ts";
import { describePoint, pointCount } from "../api/matrix.ts";
import { type Action, maximumPoints } from "../api/spec.ts";
import type { StepChild, StepPhase } from "../api/status.ts";
import { hasStepEnded } from "../api/status.ts";
import { type Outputs, stepTypeOf } from "../api/step-types.ts";
import type { Step } from "../api/steps.ts";
import { firstLine } from "../api/steps.ts";
import type { ScenarioPass } from "./context.ts";
import { childAt } from "./context.ts";

/** Brings the records of a Scenario's steps up to date with its children. */

/** The room in a Scenario's status for the outputs of all its children together, in bytes. */
const outputBytes = 300 * 1024;

/**
 * A child may have ended in time while no controller ran. The child's own controller gets this long to report that end,
 * before the child counts as timed out.
 */
const catchUpMs = 10_000;

function withOutputs(
  record: StepChild,
  { outputs = {}, outputsWarning }: Outputs,
  children: number,
): StepChild {
  const share = Math.floor(outputBytes / children);
  let room = share;
  const entries = Object.entries(outputs);
  const kept = entries.filter((entry) => (room -= storedSizeOf(entry) - 1) >= 0);
  const lost = entries[kept.length]?.[0];
  const message = lost
    ? `the output ${lost.slice(0, 40)} and those after it are left out: each child has room for ${share} bytes`
    : outputsWarning;
  return { ...record, message, outputs: kept.length > 0 ? Object.fromEntries(kept) : undefined };
}

/**
 * Keeps what a child that has ended used, since the child may go. Only its last attempt counts as its work, so that a
 * lost pod does not bend a scaling curve. The status of the largest Scenarios has room only for the time.
 */
function withUsage(record: StepChild, usage: Usage | undefined, children: number): StepChild {
  if (!usage || isActive(record)) return record;
  const { cpuSeconds, peakMemoryBytes, workSeconds, attempts } = usage;
  const last = attempts?.at(-1);
  return {
    ...record,
    startTime: last ? timestamp(Date.parse(last.startTime)) : record.startTime,
    workSeconds: last?.seconds ?? workSeconds,
    ...(children <= maximumPoints && { cpuSeconds, peakMemoryBytes }),
  };
}

/** Resets the record of a failed child for its next attempt, if it has a retry left. */
function withRetry({ retries: allowed = 0 }: Action, record: StepChild): StepChild {
  const { phase, reason, attempts, retries = 0, message } = record;
  if (phase !== "Failed" || retries >= allowed || reason === "InvalidSpec") return record;
  return { attempts, retries: retries + 1, lastFailure: firstLine(message).slice(0, 120) };
}

function observeChild(
  pass: ScenarioPass,
  action: Action,
  known: StepChild,
  found: KubeObject | undefined,
): StepChild {
  const { now, wakeUps } = pass;
  const { attempts = 0 } = known;
  // A child with no record is one that an interrupted pass created but did not record.
  const isCurrent = found && attemptOf(found) === attempts + Number(!known.phase);
  if (known.phase ? !isActive(known) : !isCurrent) return known;
  const { childCount: children } = pass;
  const seen = found && isCurrent ? { object: found, state: stepTypeOf(action)!.stateOf(found) } : undefined;
  const updated = updateRecord(
    { ...known, attempts: attempts + Number(!known.phase) },
    seen,
    messageBudget(children),
    now(),
  );
  const record = withUsage(updated, seen?.state.usage, children);
  if (record.phase === "Success") return withOutputs(record, seen?.state ?? {}, children);
  if (!isActive(record) || !action.timeout) return withRetry(action, record);
  // The time of creation is rounded down to the second.
  const ownDeadline = Date.parse(record.creationTime ?? "") + 1000 + (durationMs(action.timeout) ?? 0);
  const deadline = Math.max(ownDeadline, (pass.state.inheritedAt ?? 0) + catchUpMs);
  if (now() < deadline) {
    wakeUps.times.push(deadline);
    return record;
  }
  const message = `timed out after ${action.timeout}${record.message ? `; ${record.message}` : ""}`;
  return withRetry(action, endRecord(record, { phase: "Failed", reason: "TimedOut", message }, now()));
}

/** Whether more of a step's children have failed than it tolerates. */
export function hasTooManyFailures({ action, record }: Step): boolean {
  return count(record.children ?? [], "Failed") > (action.tolerate?.failedJobs ?? 0);
}

/** Whether a step starts no more children, and only lets the others end. */
export function isCutShort(step: Step): boolean {
  return hasTooManyFailures(step) && step.action.failFast !== false;
}

function describeChildren(step: Step): string | undefined {
  const {
    action,
    record: { children = [] },
  } = step;
  const about = (phase: string): string | undefined => {
    const index = children.findIndex((child) => child.phase === phase);
    const cause = firstLine(children[index]?.message);
    return cause ? `${action.matrix ? `at ${describePoint(action, index)}: ` : ""}${cause}` : undefined;
  };
  const tolerated = action.tolerate && !hasTooManyFailures(step);
  const failure = about("Failed")?.replace(/^/, tolerated ? "as tolerated, " : "");
  if (!action.matrix) return failure ?? about("Pending") ?? about("Running") ?? about("Success");
  const [succeeded, running, failed] = (["Success", "Running", "Failed"] as const).map((phase) =>
    count(children, phase),
  );
  const counts = [
    `${succeeded} of ${pointCount(action)} succeeded`,
    running && `${running} running`,
    failed && `${failed} failed`,
  ];
  return [
    counts.filter(Boolean).join(", "),
    failure ?? (running ? undefined : about("Pending")),
    about("Running"),
    about("Success"),
  ]
    .filter(Boolean)
    .join("; ");
}

/** Sets the phase, times and message of a step that has started, from its children. */
export function summarizeStep(step: Step, now: number): void {
  const { action, record } = step;
  const { children = [] } = record;
  const times = (field: "startTime" | "completionTime"): string[] =>
    children.flatMap((child) => child[field] ?? []).sort();
  record.startTime ??= times("startTime")[0];
  record.message = describeChildren(step);
  const isOver =
    !children.some(isActive) &&
    (isCutShort(step) || count(children, "Success", "Failed") === pointCount(action));
  if (!isOver) return void (record.phase = count(children, "Running") > 0 ? "Running" : "Pending");
  record.phase = hasTooManyFailures(step) ? "Failed" : "Success";
  record.completionTime = times("completionTime").at(-1) ?? timestamp(now);
}

/** Updates one step from its children. `find` gives the child for a point. */
export function observeStep(
  pass: ScenarioPass,
  step: Step,
  find = (index: number): KubeObject | undefined => childAt(pass, step.action, index),
): void {
  const { action, record } = step;
  if (hasStepEnded(record) || action.delete) return;
  const known = record.children ?? [];
  const children = Array.from({ length: pointCount(action) }, (_, index) =>
    observeChild(pass, action, known[index] ?? {}, find(index)),
  );
  const used = children.findLastIndex((child) => child.attempts) + 1;
  record.children = used > 0 ? children.slice(0, used) : undefined;
  const wasStarted = children.some((child, index) => child.attempts !== known[index]?.attempts);
  if (record.phase === "Waiting" && !wasStarted) return;
  record.creationTime ??= timestamp(pass.now());
  summarizeStep(step, pass.now());
}

/** Ends a step from outside. Its children are deleted once the status says so. */
export function endStep({ record }: Step, phase: StepPhase, message: string, now: number): void {
  record.children = record.children?.map((child) =>
    isActive(child) ? endRecord(child, { phase: "Stopped" }, now) : child,
  );
  Object.assign(record, { phase, message, completionTime: phase === "Skipped" ? undefined : timestamp(now) });
}
