import type { Introduction, Variables } from "../protocol/link.ts";
import type { Container } from "./container.ts";
import type { Finding } from "./decide/judge.ts";
import type { AttemptPlan, Review } from "./decide/lead.ts";
import type { Verdict } from "./decide/verdict.ts";
import type { HookShell } from "./hooks/shell.ts";
import type { HookPoints, Work } from "./hooks/steps.ts";
import type { Pod } from "./pod.ts";

/** A runtime's part of the agent. No code outside a runtime's folder asks which runtime it is dealing with. */

export interface SidecarHookPoints extends Pick<HookPoints, "afterInit"> {
  beforeServicePre?(shell: HookShell): void | Promise<void>;
  beforeCommand?(): Promise<void>;
}

/** The names of the variables in which a launcher gives a task its number, the number of tasks, and its number in its pod. */
export type TaskVariables = [task: string, tasks: string, localTask: string];

/** What a pod must know of the runtime to run its share of the work. */
export interface ProcessRules {
  taskVariables?: TaskVariables;
  /** The variables of the launchers that a script may run, if those are not `taskVariables`. */
  launcherVariables?: TaskVariables[];
  /** Matches the command lines of the runtime's own processes, which are not signalled with a task. */
  spared?: RegExp;
}

export interface DaemonWatcher {
  /** A daemon starts once this has resolved. Its `ssh` exits once the function that it resolves with has. */
  beforeDaemon(rank: number): Promise<() => Promise<unknown>>;
}

/** How the lead starts and reads one attempt after another. */
export interface Launcher {
  /** `members` are the pods that are ready, in order of rank. */
  plan(members: Introduction[], attempt: number): AttemptPlan | Promise<AttemptPlan>;
  review?(verdict: Verdict): Promise<Review>;
  /** Reads a line of a launcher that Muster has started. */
  readLauncherLine?(line: string): Finding | undefined;
  /** Reads what a task has written to its standard error. */
  readTaskError?(text: string, task: number | undefined): Finding | undefined;
  /** Changes the shell line and the variables with which a launcher starts a daemon in another pod. */
  prepareDaemon?(words: string[], environment: Variables): { line: string; variables: Variables };
  readonly daemonWatcher?: DaemonWatcher;
  /** The variables with which a launcher that is run in `muster shell` spans the pods. */
  shellVariables?(): Variables;
  /** The ranks in which a launcher script started nothing, where the runtime knows more than the agent does. */
  unusedRanks?(): number[];
}

/** `Lead` and `Worker` are what the agent lends a runtime that has processes of its own in each pod. */
export interface PodRuntime<Lead = unknown, Worker = unknown> extends ProcessRules {
  hookPoints?: HookPoints;
  /** Whether the runtime chooses where tasks run, so that pods may come and go during an attempt. */
  isElastic?: boolean;
  /** Is called as the agent starts, before any hook. */
  attach?(role: Lead | Worker): void;
  /** Runs the work to its end, usually by one call of the coordinator's `run`. It may throw a `PodFailure`. */
  lead(work: Work, lead: Lead): Promise<void>;
  /** Runs beside the worker's link for as long as the pod lives. Without it, a worker is ready while it has a link. */
  serve?(worker: Worker): Promise<void>;
}

export interface RuntimeDefinition<Lead, Worker> {
  forPod(pod: Pod): PodRuntime<Lead, Worker>;
  forSidecar?(container: Container): SidecarHookPoints;
  /** Picks the key of the link out of the Secret's text, if not all of that is the key. */
  keyOf?(secret: string): string;
  /** More commands of the `agent` program, by name. */
  commands?: Record<string, (container: Container, args: string[]) => Promise<void> | void>;
}
