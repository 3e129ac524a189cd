import { logMarks } from "../protocol/entrypoint.ts";
import { lostExitCode } from "../protocol/report.ts";
import type { Container } from "./container.ts";
import { type Pod, PodFailure } from "./pod.ts";
import { exists, readText, replaceFile, writeAll, writeFile } from "./system/files.ts";
import { host, orNothing } from "./system/host.ts";
import { now, poll } from "./system/loop.ts";
import { ProcessTable } from "./system/process-table.ts";
import { ownPid, sendSignal } from "./system/processes.ts";

/**
 * What the agent does differently when the image's ENTRYPOINT may have started it. An ENTRYPOINT can stay as the
 * container's first process, keep the kubelet's signal to itself, and exit with any code.
 */

function pathsOf({ stateFolder }: Container): { pid: string; stop: string } {
  return { pid: `${stateFolder}/pid`, stop: `${stateFolder}/stop` };
}

function markLog({ isLead, settings }: Pod, mark: string): void {
  if (isLead && !settings.logging.quiet) orNothing(() => writeAll(1, mark));
}

/** Says that the agent has started. Call it once the agent handles SIGTERM, and before it prints anything. */
export function announceStart(pod: Pod): void {
  if (!pod.settings.usesEntrypoint) return;
  const paths = pathsOf(pod.container);
  pod.addToReport({ agentStarted: now() });
  markLog(pod, logMarks.start);
  replaceFile(paths.pid, String(ownPid));
  if (!exists(paths.stop)) return;
  // The pod was told to stop while the ENTRYPOINT ran.
  announceEnd(pod, lostExitCode);
  host.exit(lostExitCode);
}

/** Refuses a container that has lost the variables which say what pod it is in. Every pod would take itself for the lead. */
export function requireOwnVariables({ settings, container }: Pod): void {
  if (settings.usesEntrypoint && container.state.environment.JOB_COMPLETION_INDEX === undefined)
    throw new PodFailure(
      "StartFailed",
      "the image's ENTRYPOINT has removed the container's variables; skip it with --no-entrypoint, or useEntrypoint: false",
    );
}

/** Records the agent's exit code, in whose place the container may have another. */
export function announceEnd(pod: Pod, agentCode: number): void {
  if (!pod.settings.usesEntrypoint) return;
  pod.addToReport({ agentCode });
  if (ownPid !== 1) markLog(pod, logMarks.end);
}

/**
 * The container's preStop hook. It gives the agent the signal to stop, and waits for the agent's end, because the
 * kubelet's own signal follows the hook and may make the ENTRYPOINT end the container at once.
 */
export async function stop(container: Container): Promise<never> {
  const paths = pathsOf(container);
  // An agent that has yet to start finds this file.
  orNothing(() => writeFile(paths.stop, ""));
  const pid = Number(readText(paths.pid));
  if (pid > 1 && sendSignal(pid, "SIGTERM")) await poll(() => !new ProcessTable().entries.has(pid), 200);
  return host.exit(0);
}
