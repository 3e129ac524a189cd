import { timestamp } from "../../../kube/objects.ts";
import type { Notice } from "../../../protocol/notice.ts";
import type { Plan } from "../../plan/plan.ts";
import type { Wait } from "./phase.ts";

const rangesShown = 8;

/** Names the tasks of a notice, such as "task 3" or "tasks 0-2, 5". A long list is cut short. */
function nameTasks(ranges: string): { name: string; isOne: boolean } {
  const parts = ranges.split(",");
  const isOne = /^\d+$/.test(ranges);
  const shown = parts.slice(0, rangesShown).join(", ").slice(0, 120);
  return { name: `${isOne ? "task" : "tasks"} ${shown}${parts.length > rangesShown ? ", …" : ""}`, isOne };
}

function describeEnded({ endedTasks, runningTasks }: Notice): string | undefined {
  if (!endedTasks || !runningTasks) return undefined;
  const [ended, running] = [nameTasks(endedTasks), nameTasks(runningTasks)];
  return `${ended.name} ${ended.isOne ? "has" : "have"} ended, and ${running.name} still ${running.isOne ? "runs" : "run"}`;
}

/** Why no workspace has taken the results. */
function whyInPods(
  { workspace }: Plan,
  { storeProblem, unattendedSince }: Notice,
  trouble: string | undefined,
): string | undefined {
  if (!workspace)
    return unattendedSince
      ? "they are not all on one claim, and work on a volume of its own has no workspace"
      : undefined;
  const { name } = workspace.request;
  const problems = {
    full: `is full, and \`muster workspace resize ${name} SIZE\` gives it more room`,
    unreachable: "cannot be reached",
    failed: "has refused them, as the log says",
  };
  return trouble ?? (storeProblem && `the workspace ${name} ${problems[storeProblem]}`);
}

/** What the lead says once the work is over, if it has not yet exited. It replaces what the pods show. */
function afterWork(plan: Plan, notice: Notice, trouble: string | undefined): Wait | undefined {
  const { exitCode, resultsSince, resultsUntil } = notice;
  const isWaiting = !!(resultsSince ?? resultsUntil);
  if (exitCode === undefined && !isWaiting) return undefined;
  const work = exitCode === undefined ? "the work was stopped" : `the work exited with ${exitCode}`;
  if (!isWaiting)
    return {
      reason: "Running",
      message: `${work}; the pods are ${plan.workspace ? "storing their files" : "finishing"}`,
    };
  const why = whyInPods(plan, notice, trouble);
  const until = resultsUntil ? ` until ${timestamp(resultsUntil)}` : "";
  const wait = plan.workspace?.keepsAll
    ? "its files wait in the pods"
    : `its results wait for \`muster fetch ${plan.name}\`${until}`;
  return {
    reason: "Running",
    message: `${work}; ${wait}${why ? `; the pods stay, since ${why}` : ""}`,
    since: resultsSince,
    holdsResults: true,
  };
}

/** Adds what the lead's notice says of the tasks to `usual`, which is what the pods show. */
export function withNotice(plan: Plan, usual: Wait, notice: Notice = {}, workspaceTrouble?: string): Wait {
  const { graceSeconds } = plan;
  const { stoppingSince, waitingSince, endedSince, quietSince } = notice;
  const joined = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join("; ");
  if (usual.reason === "NodeLost") return usual;
  const finishing = afterWork(plan, notice, workspaceTrouble);
  if (finishing) return finishing;
  if (stoppingSince) {
    const stopping = `the tasks were told to stop at ${timestamp(stoppingSince)}, and have ${graceSeconds} s`;
    return { ...usual, message: joined(usual.message, stopping), since: usual.since ?? stoppingSince };
  }
  if (waitingSince) {
    const reason = ["Running", "Scheduling", "StartingContainers", "Joining"].includes(usual.reason)
      ? "PodLost"
      : usual.reason;
    const cause = usual.reason === "Running" ? undefined : usual.message;
    return {
      reason,
      message: joined(cause, "the work runs again once every pod has joined"),
      since: waitingSince,
    };
  }
  if (usual.reason !== "Running") return usual;
  const ended = describeEnded(notice);
  const unstored =
    notice.storeProblem && `no checkpoint is stored, since ${whyInPods(plan, notice, workspaceTrouble)}`;
  const quiet = quietSince
    ? `no output since ${timestamp(quietSince)} (\`muster top\` shows what each task is doing)`
    : undefined;
  return {
    ...usual,
    message: joined(usual.message, ended, quiet, unstored),
    since: (ended ? endedSince : undefined) ?? quietSince,
  };
}
