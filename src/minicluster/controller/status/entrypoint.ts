import { conditionOf } from "../../../controller/pods.ts";
import type { ContainerStatus, Pod } from "../../../kube/objects.ts";
import type { Report } from "../../../protocol/report.ts";
import { annotations, podConditions } from "../../api/names.ts";
import { endOf, interruption, type PodEnd } from "./pod-end.ts";

/** Reads a pod whose first process is the image's ENTRYPOINT, so that the container's exit code may be any. */

export const entrypointRemedy = "skip the ENTRYPOINT with --no-entrypoint, or useEntrypoint: false";

/** Until an ENTRYPOINT has taken this long, it is part of an ordinary start. */
const noticeableMs = 10_000;
const killed = 137;

export function usesEntrypoint({ metadata }: Pod): boolean {
  return metadata.annotations?.[annotations.entrypoint] === "true";
}

/** From when a pod counts as waiting for its ENTRYPOINT. It is unset once the agent has passed the startup probe. */
export function entrypointIsSlowFrom(pod: Pod, main: ContainerStatus | undefined): number | undefined {
  const startedAt = usesEntrypoint(pod) && main?.started === false && main.state?.running?.startedAt;
  return startedAt ? Date.parse(startedAt) + noticeableMs : undefined;
}

/** The end of a container in which the agent never ran. */
function endWithoutAgent({ state }: ContainerStatus): PodEnd {
  const { exitCode, startedAt = "", finishedAt = "" } = state?.terminated ?? {};
  const seconds = (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000;
  const how = [killed, 143].includes(exitCode ?? 0)
    ? `was stopped after ${seconds} s`
    : `exited with ${exitCode}`;
  const detail = `the image's ENTRYPOINT ${how} without running its arguments, so the work did not start; if it is a program such as python, or a server, ${entrypointRemedy}, and name the program yourself`;
  return { state: "Failed", reason: "StartFailed", detail, overrulesJob: true };
}

/** How a pod would have ended if its main container had exited with this code. */
function endWithCode(pod: Pod, main: ContainerStatus, report: Report, exitCode: number): PodEnd | undefined {
  const state = { terminated: { ...main.state?.terminated, exitCode } };
  return endOf(pod, { ...main, state }, report);
}

/** The end of a pod whose container has another exit code than its agent, which the Job then misreads. */
function withChangedCode(end: PodEnd, report: Report, exitCode: number, isOwnEnd: boolean): PodEnd {
  if (end.state === "Lost")
    return { ...end, detail: `${end.detail}, and the image's ENTRYPOINT then exited with ${exitCode}` };
  const hasNoResult = report.agentCode === undefined && (report.exitCode ?? report.reason) === undefined;
  if (!isOwnEnd || !hasNoResult) return { ...end, overrulesJob: true };
  const detail = `the image's ENTRYPOINT exited with 0 before the work had a result; ${entrypointRemedy}`;
  return { state: "Failed", reason: "OutcomeUnknown", detail, overrulesJob: true };
}

/** As `endOf`, but by the exit code that the agent has reported, and not by the container's. */
export function endBehindEntrypoint(
  pod: Pod,
  main: ContainerStatus | undefined,
  report: Report,
): PodEnd | undefined {
  const { exitCode, reason = "" } = main?.state?.terminated ?? {};
  if (!main || exitCode === undefined || conditionOf(pod, podConditions.released))
    return endOf(pod, main, report);
  // An agent that has reported no code did not exit by itself, so it has not succeeded.
  const { agentCode = exitCode || killed } = report;
  const end = endWithCode(pod, main, report, agentCode);
  // With any other reason the container could not start, ran out of memory, or was lost with its node.
  const isOwnEnd = ["Completed", "Error"].includes(reason) && !interruption(pod, main) && !end?.limit;
  if (isOwnEnd && Object.keys(report).length === 0) return endWithoutAgent(main);
  return !end || agentCode === exitCode ? end : withChangedCode(end, report, exitCode, isOwnEnd);
}
