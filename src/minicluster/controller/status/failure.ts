import { constants } from "node:os";
import { containerStatuses, oneLine } from "../../../controller/pods.ts";
import type { Report } from "../../../protocol/report.ts";
import type { Failure } from "../../api/status.ts";
import type { Plan } from "../../plan/plan.ts";
import { failed, type PhaseAndReason } from "./phase.ts";
import { mainContainerStatus, type Rank } from "./ranks.ts";

function signalOf(code: number | undefined): string | undefined {
  return Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0];
}

function describeCode(code: number): string {
  return signalOf(code) ? `${code} (${signalOf(code)})` : String(code);
}

/** The memory limit of a pod's main container, for a message. All pods of a cluster have the same. */
function describeLimit({ name }: Plan, { pod }: Rank): string {
  const limit = pod.spec?.containers.find((container) => container.name === name)?.resources?.limits?.memory;
  return limit ? `the memory limit is ${limit}` : `container ${name} has no memory limit of its own`;
}

/** The task that a report blames, if it blames one. */
function taskFailure({ task, pod, node, taskExitCode, signal, output }: Report): Failure | undefined {
  if (task === undefined && !pod) return undefined;
  const fields = Object.entries({ task, pod, node, exitCode: taskExitCode, signal, output });
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

/** A failure that is known only by its pod. */
export function podFailure({ pod }: Rank): Failure {
  return { pod: pod.metadata.name, node: pod.spec?.nodeName };
}

/** Adds what the lead knows of the task that was in the pod which failed, such as its last lines. */
export function withLeadsAccount(result: PhaseAndReason, lead: Rank | undefined): PhaseAndReason {
  const { task, pod, node, output } = lead?.report ?? {};
  if (result.phase !== "Failed" || !pod || (result.failure && result.failure.pod !== pod)) return result;
  return { ...result, failure: { task, pod, node, output, ...result.failure } };
}

function reportedFailure(plan: Plan, rank: Rank): PhaseAndReason {
  const { index, report } = rank;
  const { reason, exitCode, message, timeLimit } = report;
  const where = taskFailure(report) ? "" : `rank ${index}: `;
  if (reason === "DeadlineExceeded") {
    const limit = timeLimit ? `time limit of ${timeLimit}` : `deadline of ${plan.spec.deadlineSeconds}`;
    return failed(reason, `the ${limit} s passed${message ? `; ${message}` : ""}`, exitCode);
  }
  if (reason === "OutOfMemory")
    return failed(reason, `${where}${message}; ${describeLimit(plan, rank)}`, exitCode);
  if (reason === "NoOutput") return failed(reason, `${message}`, exitCode);
  if (reason) return failed(reason, `${where}${message}`, exitCode);
  if (!where && message) return failed("WorkloadFailed", message, exitCode);
  const work = `the work exited with ${describeCode(exitCode ?? 0)}${message ? `: ${message}` : ""}`;
  return failed("WorkloadFailed", work, exitCode);
}

/** Says where to read the output of an init container that has failed without a word on why. */
function initLogHint({ name, cluster }: Plan, { index, pod }: Rank): string {
  const init = pod.status?.initContainerStatuses?.find(
    ({ state }) => state?.terminated?.reason === "Error" && !state.terminated.message,
  );
  if (!init || mainContainerStatus(pod)?.state?.terminated) return "";
  return `; see \`muster logs ${name} -n ${cluster.metadata.namespace} --rank ${index} -c ${init.name}\``;
}

function unreportedFailure(plan: Plan, rank: Rank): PhaseAndReason {
  const { index, pod, detail, limit } = rank;
  const { name } = pod.metadata;
  const { reason, exitCode } = mainContainerStatus(pod)?.state?.terminated ?? {};
  const failure = podFailure(rank);
  if (limit === "storage")
    return {
      ...failed("OutcomeUnknown", `pod ${name} was evicted, and is not run again: ${detail}`),
      failure,
    };
  const killed = exitCode === 137 ? { ...failure, exitCode, signal: signalOf(exitCode) } : failure;
  if (limit === "memory") {
    const isOverLimit = exitCode !== undefined && pod.status?.reason !== "Evicted";
    const limitText = isOverLimit ? `; ${describeLimit(plan, rank)}` : "";
    return { ...failed("OutOfMemory", `pod ${name}: ${detail}${limitText}`), failure: killed };
  }
  if (exitCode === 137) {
    const what = reason === "Error" ? "was killed by SIGKILL" : "has vanished";
    const message = `the main container of pod ${name} ${what}, and nothing shows why; it is not run again`;
    return { ...failed("OutcomeUnknown", message), failure: reason === "Error" ? killed : failure };
  }
  const hasRun = reason === "Error" || reason === "OOMKilled";
  const message = `rank ${index}: ${detail}${initLogHint(plan, rank)}`;
  return { ...failed(hasRun ? "OutcomeUnknown" : "StartFailed", message), failure };
}

/** Why a rank that failed did so. */
export function failureOf(plan: Plan, rank: Rank): PhaseAndReason {
  const { report, limit, index, reason, detail } = rank;
  if (reason) return { ...failed(reason, `rank ${index}: ${detail}`), failure: podFailure(rank) };
  if (limit || !(report.reason ?? report.exitCode)) return unreportedFailure(plan, rank);
  // A lead that names no task may speak for any pod.
  return {
    ...reportedFailure(plan, rank),
    failure: taskFailure(report) ?? (index > 0 ? podFailure(rank) : undefined),
  };
}

/** The failure of a container that may not run as root, and has no other user. No wait would change that. */
export function refusedUser(ranks: Rank[]): PhaseAndReason | undefined {
  for (const rank of ranks.filter(({ state }) => state === "ContainerBlocked")) {
    for (const { name, image, state } of containerStatuses(rank.pod)) {
      if (!state?.waiting?.message?.startsWith("container has runAsNonRoot and image")) continue;
      const message = `container ${name} has runAsNonRoot, but its image ${image} names no user by a number other than 0; set runAsUser in the securityContext`;
      return { ...failed("StartFailed", oneLine(message)), failure: podFailure(rank) };
    }
  }
  return undefined;
}
