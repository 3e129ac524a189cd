import { earliest } from "../../controller/reconciler.ts";
import type { Job } from "../../kube/objects.ts";
import type { Notice } from "../../protocol/notice.ts";
import type { Plan } from "../plan/plan.ts";
import type { Assessment } from "./conclude.ts";
import type { Context } from "./context.ts";
import { deadlineOf, deadlineSecondsOf } from "./deadline.ts";
import { entrypointIsSlowFrom } from "./status/entrypoint.ts";
import { nodeFailure } from "./status/node-loss.ts";
import { failed, type PhaseAndReason } from "./status/phase.ts";
import { mainContainerStatus, type Rank } from "./status/ranks.ts";
import { timesOf } from "./status/times-and-attempts.ts";

const clockSlackMs = 1_000;

/**
 * When `startTimeoutSeconds` runs out. It is unset if there is no such timeout, or the Job has not started, or the
 * work has begun.
 */
function startDeadline(plan: Plan, job: Job, ranks: Rank[]): number | undefined {
  const { startTime, readyTime } = timesOf(plan, job, ranks);
  const seconds = plan.spec.startTimeoutSeconds;
  return seconds && startTime && !readyTime ? Date.parse(startTime) + seconds * 1000 : undefined;
}

/**
 * The phase, given the time limits. It fails once the start timeout or `nodeLoss` has run out. After the deadline it
 * stays as it was, since the Job or the lead then stops the pods, and none of them is lost.
 */
export function withTimeLimits(
  { now, state }: Context,
  plan: Plan,
  { job, ranks, notice }: { job: Job; ranks: Rank[]; notice?: Notice },
  current: PhaseAndReason,
): Pick<Assessment, "phaseAndReason" | "requeueAt"> {
  const startBy = startDeadline(plan, job, ranks);
  if (startBy && now() >= startBy) {
    const message = `the work had not begun after ${plan.spec.startTimeoutSeconds} s; ${current.message}`;
    return { phaseAndReason: failed("StartTimeout", message) };
  }
  const lostNode = nodeFailure(plan, ranks);
  if (lostNode && now() >= lostNode.at) return { phaseAndReason: lostNode.result };
  const { at = Infinity, handOverAt = 0 } = deadlineOf(plan, job) ?? {};
  const slowFrom = ranks.flatMap(({ pod }) => entrypointIsSlowFrom(pod, mainContainerStatus(pod)) ?? []);
  const times = [handOverAt, at, ...slowFrom].filter((time) => time > now());
  const requeueAt = earliest(startBy, lostNode?.at, ...times);
  // The Job controller goes by its own clock, which may be a little ahead.
  if (now() < at - clockSlackMs) state.activity = current.message;
  if (now() < at || (notice?.resultsSince ?? notice?.resultsUntil))
    return { phaseAndReason: current, requeueAt };
  const isRunning = [plan.cluster.status, current].some((each) => each?.phase === "Running");
  const message = `the deadline of ${deadlineSecondsOf(plan, job)} s has passed, and the pods are stopping`;
  const phaseAndReason: PhaseAndReason = isRunning
    ? { phase: "Running", reason: "Running", message, since: at }
    : current;
  return { phaseAndReason, requeueAt };
}
