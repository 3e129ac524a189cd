import type { StreamNumber } from "./output.ts";

/**
 * What the lead and each member say to each other. Every pod is a member of the cluster, the lead's own pod too.
 * Messages arrive in order and exactly once, for as long as the link lasts. `agent/link/` has the encryption below that.
 */

export type Variables = Record<string, string>;

/** How a pod introduces itself. */
export interface Introduction {
  rank: number;
  pod: string;
  node: string;
  /** The address at which other pods reach it, and every address that it has. */
  address: string;
  addresses: string[];
  /** A random name for this run of the pod's agent. A pod that replaces it has another. */
  incarnation: string;
  startedAt: number;
}

/**
 * When a variable or the working directory got its value: 0 in the container, 1 in `init` or `pre`, and 2 in
 * `brokerPre` or `workerPre`.
 */
export type Stage = 0 | 1 | 2;

/** What a pod's hooks have left for the work. */
export interface Exports {
  variables: Record<string, [Stage, string]>;
  folder: [Stage, string];
}

/**
 * The kinds of process that take part in an attempt.
 * - A `task` is one process of the work.
 * - A `script` is the user's own launcher, whose exit code is the result.
 * - A `launcher` is one that Muster runs, such as `mpirun`. It starts the tasks through the agent's wrapper.
 * - A `daemon` is what a launcher starts in another pod through the stand-in for `ssh`.
 * - A `guest` is a task that a runtime started by itself. The agent stops it with the others, but does not judge it.
 */
export type ProcessKind = "task" | "script" | "launcher" | "daemon" | "guest";

/** Why a process ended: by itself, or because its pod is leaving, or because the lead or a launcher stopped it. */
export type EndCause = "own" | "memory" | StopCause;
export type StopCause = "leaving" | "lead" | "launcher";

/** A task's number, the number of tasks, and the task's number within its pod. */
export interface TaskNumbers {
  task: number;
  tasks: number;
  localTask: number;
}

/** The request to start processes in one pod. */
export interface Step {
  kind: Exclude<ProcessKind, "guest">;
  args: string[];
  /** One entry for each process. */
  processes: { numbers?: TaskNumbers; variables?: Variables }[];
  /** The environment of the process in the lead that asks, to use in place of what the hooks left. */
  environment?: Variables;
  /** The folder, umask and limits that a launcher script has given that process. The folder is made if it is missing. */
  surroundings?: { folder: string; umask: number; limits: [number, number][] };
  /** Names the request of an `ssh`, to which the output and the exit code go. */
  caller?: number;
  /** Whether a daemon starts tasks that do not pass through the wrapper, so that they are stopped through the daemon. */
  holdsTasks?: boolean;
  /** Whether a daemon is a command that a script has run with `ssh`, whose input follows as `LoginInput`. */
  isLogin?: boolean;
}

/** A piece with no bytes ends the input. */
export interface LoginInput {
  type: "login-input";
  caller: number;
  bytes: Uint8Array;
}

/** What a pod must know of an attempt before any of its processes starts. */
export interface AttemptSetup {
  /** Counts the attempts of this lead. */
  attempt: number;
  /** The program that the wrapper runs for each task that a launcher starts. */
  args: string[];
  /** Every process gets these variables, and the defaults for those that it lacks. */
  variables: Variables;
  defaults: Variables;
  /** Variables that the tasks of a launcher get, and the launcher itself does not. */
  forTasks?: Variables;
  /** Files to write in the agent's own folder. */
  files?: Record<string, string>;
  /** The pods' addresses by rank, if their names are to be in each pod's hosts file. */
  addresses?: string[];
  /** Set where the user has told the launcher which folder, or which input, the tasks get. */
  keepsLaunchersFolder?: boolean;
  keepsLaunchersInput?: boolean;
}

export type Order =
  | { type: "exports"; exports: Exports }
  | { type: "attempt"; setup: AttemptSetup }
  | { type: "step"; step: Step }
  /** Signals every task, and kills those that are left after their grace period. */
  | { type: "stop" }
  /** Cuts that time short. */
  | { type: "kill" }
  /** Kills what the tasks have left running, once all have succeeded. A launcher would wait for that. */
  | { type: "kill-leftovers" }
  /** Kills the launchers and whatever else the attempt has left, once every pod's tasks have stopped. */
  | { type: "clear" }
  /** Stops the guests of one job, which has lost a pod. */
  | { type: "stop-job"; job: string }
  /** The work has its result, so the worker runs its `post` hook. */
  | { type: "finish" };

/** The first task of a job to fail in one pod, where the tasks are guests. */
export interface GuestFailure {
  job: string;
  task: number;
  code: number;
  cause: "own" | "memory";
  /** If the job is a job step, this is the step's own exit code. */
  stepCode?: number;
  /** What the task did, where its exit code does not say that. */
  how?: string;
}

/** How a process has ended, and when by its pod's clock. */
export interface Ending {
  code: number;
  cause: EndCause;
  at: number;
}

/** `id` names a process within its pod. */
export type ProcessEvent =
  | { type: "started"; id: number; kind: Step["kind"]; numbers?: TaskNumbers; caller?: number }
  | ({ type: "ended"; id: number } & Ending)
  /** All of the process's output has been sent. */
  | { type: "closed"; id: number }
  /** The task is blocked until every other task calls MPI_Init. */
  | { type: "blocked"; id: number };

export type AttemptEvent =
  | ProcessEvent
  /** The work cannot start in this pod, and a new pod would fare no better. */
  | { type: "refused"; message: string }
  /** A launcher has stopped a task, or has gone. */
  | { type: "interrupted" }
  /** The answers to `stop`, at once and when every task has gone, and to `clear`. */
  | { type: "stopping" }
  | { type: "stopped" }
  | { type: "cleared" }
  | { type: "guests"; hasAny: boolean }
  | { type: "guest-failed"; failure: GuestFailure }
  | { type: "job-lost"; job: string }
  /** A task of the user's own launcher has started, has called MPI_Abort, or has failed by itself. */
  | ({ type: "watched"; task: number } & ({ tasks: number } | { abortCode: number } | { ending: Ending }));

export type MemberMessage =
  /**
   * The pod's hooks have run, and nothing is left of any earlier lead's work. `lastAttempt` is the `MUSTER_ATTEMPT` of
   * the last attempt that it took part in.
   */
  | { type: "ready"; lastAttempt?: number }
  /** The pod has been told to stop. */
  | { type: "leaving" }
  | { type: "event"; attempt: number; event: AttemptEvent }
  /** `isLast` marks a last line that has no line break. */
  | { type: "output"; id: number; task?: number; stream: StreamNumber; isLast?: boolean; bytes: Uint8Array }
  | { type: "post-output"; bytes: Uint8Array }
  | { type: "finished"; code: number };
