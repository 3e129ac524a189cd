import { lostExitCode, type Report } from "../../protocol/report.ts";

/** The life of a pod's main container. `docs/architecture.md` has the same table, with what each state means. */

export type LifeState = keyof typeof transitions;
export type LifeEvent = "beginHook" | "endHook" | "launch" | "endWork" | "fail" | "giveUp" | "stop";

/** An event that a state does not list changes nothing. */
export const transitions = {
  preparing: { beginHook: "hook", launch: "running", fail: "failed", giveUp: "lost", stop: "stopping" },
  hook: { endHook: "preparing", fail: "failed", giveUp: "lost", stop: "stopping" },
  running: { endWork: "ended", fail: "failed", giveUp: "lost", stop: "stopping" },
  stopping: { fail: "failed" },
  ended: { beginHook: "post" },
  post: { endHook: "finished" },
  finished: {},
  failed: {},
  lost: {},
} as const;

export function nextState(state: LifeState, event: LifeEvent): LifeState {
  return (transitions[state] as Partial<Record<LifeEvent, LifeState>>)[event] ?? state;
}

/** Whether the work has ended by itself. In a worker this means that the lead has said so. */
export function hasWorkEnded(state: LifeState): boolean {
  return state === "ended" || state === "post" || state === "finished";
}

/** The Job would take these exit codes for a success or for a lost pod. */
const misleadingCodes = [0, lostExitCode, 137, 143, 255];

function asFailure(code: number): number {
  return misleadingCodes.includes(code) ? 1 : code;
}

/**
 * The container's exit code: 0 is success, 75 asks for a new pod, and any other is a final failure. The work's own
 * failure comes first. `failureCode` is that of the step that reported a reason, such as a hook.
 */
export function exitCodeOf(state: LifeState, { exitCode, reason }: Report, failureCode = 1): number {
  if (state === "failed") return asFailure(failureCode);
  if (!hasWorkEnded(state) || exitCode === undefined) return lostExitCode;
  if (exitCode !== 0) return asFailure(exitCode);
  return reason ? asFailure(failureCode) : 0;
}
