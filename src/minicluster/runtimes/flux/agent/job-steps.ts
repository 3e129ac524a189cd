import { helperPath, installHelper } from "../../../../agent/helpers/install.ts";
import { quote } from "../../../../agent/hooks/words.ts";
import type { Pod } from "../../../../agent/pod.ts";
import { LeadRole, type Role } from "../../../../agent/roles.ts";
import { StepCallers } from "../../../../agent/sharing/callers.ts";
import { sharesSteps } from "../../../../agent/sharing/condition.ts";
import { SharedSteps } from "../../../../agent/sharing/steps.ts";
import { serveSharing } from "../../../../agent/sharing/worker.ts";
import { writeFile } from "../../../../agent/system/files.ts";
import { until } from "../../../../agent/system/loop.ts";
import { fluxSettingsOf } from "./settings.ts";

/**
 * Makes each job of a launcher script a step that shares the working directory. A job has a job shell in each of its pods.
 * No task starts until every shell has, and the job does not end until every shell has, so the shells wait for the files.
 */

type StepMessage = { type: "job-step"; id: number; edge: "begin" | "end"; job: string };
type StepReply = { type: "job-step-done"; id: number; isSound: boolean };

/**
 * The program that Flux is to run as its job shell, if that is not its own. A shell enters the job's directory before it
 * loads `../tasks.lua`, which is too late for a directory that the script has made. The hosts of a burst may lack this file.
 */
export function jobShellOf({ settings, container }: Pod): string | undefined {
  return sharesSteps(settings) && !fluxSettingsOf(settings).isBursting
    ? helperPath(container, "job-shell")
    : undefined;
}

/** Passes the requests of this pod's job shells to the lead. */
function serveShells({ pod, uplink }: Role): void {
  const step = quote(installHelper(pod.container, "step"));
  const shell = jobShellOf(pod);
  const lines = [
    "#!/bin/sh",
    `${step} begin $$ "$1" </dev/null >/dev/null`,
    'exec "$(flux config builtin shell_path)" "$@"',
    "",
  ];
  if (shell) writeFile(shell, lines.join("\n"), 0o755);

  const replies = new Map<number, boolean>();
  let lastId = 0;
  uplink.handle<StepReply>({ "job-step-done": ({ id, isSound }) => void replies.set(id, isSound) });
  const ask = async (edge: StepMessage["edge"], job: string): Promise<boolean> => {
    const [id, link] = [++lastId, uplink.lead?.link];
    link?.send<StepMessage>({ type: "job-step", id, edge, job });
    await until(() => replies.has(id) || !link || link.hasEnded);
    const isSound = !!replies.get(id);
    replies.delete(id);
    return isSound;
  };
  new StepCallers(pod, { begin: (job) => ask("begin", job), end: (job) => ask("end", job) });
}

/** The last shell of a job to end waits while the lead takes the changes of all the job's pods. */
function followJobs({ hub }: LeadRole, shared: SharedSteps): void {
  const jobs = new Map<string, { running: Set<number>; ended: number[] }>();
  const begin = (job: string, rank: number): Promise<boolean> => {
    if (!jobs.has(job)) jobs.set(job, { running: new Set(), ended: [] });
    jobs.get(job)!.running.add(rank);
    return shared.before(job, [rank]);
  };
  const end = async (job: string, rank: number, isLost = false): Promise<boolean> => {
    const shells = jobs.get(job);
    if (!shells?.running.delete(rank)) return true;
    // Flux fails a job that loses a pod while its shell runs, and the script decides what follows from that.
    if (!isLost) shells.ended.push(rank);
    if (shells.running.size > 0) return true;
    jobs.delete(job);
    return shared.after(job, shells.ended);
  };
  hub.handle<StepMessage>({
    "job-step": ({ id, edge, job }, { rank, link }) =>
      void (edge === "begin" ? begin : end)(job, rank).then((isSound) =>
        link.send<StepReply>({ type: "job-step-done", id, isSound }),
      ),
  });
  hub.watch({
    onLeave: ({ rank }) => {
      for (const job of jobs.keys()) void end(job, rank, true);
    },
  });
}

/** Prepares a pod for sharing. It returns something only in a lead whose steps share the working directory. */
export function attachJobSteps(role: Role): SharedSteps | undefined {
  if (!sharesSteps(role.pod.settings)) return undefined;
  serveShells(role);
  if (!(role instanceof LeadRole)) return void serveSharing(role.pod, role.uplink);
  const shared = new SharedSteps(role);
  followJobs(role, shared);
  return shared;
}
