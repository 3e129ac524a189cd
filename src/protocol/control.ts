import type { Variables } from "./link.ts";
import type { StreamNumber } from "./output.ts";

/**
 * What other processes in the container ask of the agent, through its Unix socket. The first message of a connection is
 * the request, and its type says which messages follow.
 */

/** The wrapper that a launcher has started asks how to run its task. */
export interface TaskRequest {
  type: "task";
  /** The attempt for which the launcher was started. It is unset where the pod's own agent started the launcher. */
  attempt?: number;
  environment: Variables;
  folder: string;
  /** The task's program, if the launcher has chosen that. */
  args?: string[];
}

export interface TaskAnswer {
  type: "run";
  args: string[];
  environment: Variables;
  folder: string;
  /** The paths to open as standard input, output and error. With no input, the task has the wrapper's. */
  input?: string;
  output: string;
  error: string;
  /** The number of the signal that asks a task to stop. */
  stopSignal: number;
}

export type WrapperMessage =
  | { type: "started"; pid: number; wrapper: number }
  | { type: "ended"; code: number; peakBytes?: number }
  /** The launcher has sent the signal to stop. */
  | { type: "signalled" };

/** The watcher that the user's own launcher has started is about to run a task with these variables. */
export interface WatchRequest {
  type: "watch";
  environment: Variables;
}

/** The agent ends the connection once it has taken the task's end. `wasStopped` says that the launcher has told the task to stop. */
export type WatcherMessage =
  | { type: "started"; pid: number; watcher: number }
  | { type: "aborting"; code: number }
  | { type: "ended"; code: number; at: number; peakBytes?: number; wasStopped: boolean };

/** The stand-in for `ssh` asks the lead to run a shell line in a pod. */
export interface SshRequest {
  type: "ssh";
  host: string;
  words: string[];
  state: ProcessState;
  /** Whether a script has run it from the PATH. It then sends its standard input. */
  isLogin?: boolean;
}

/** A piece with no bytes ends the input. */
export interface SshInput {
  type: "input";
  bytes: Uint8Array;
}

export type SshAnswer =
  { type: "output"; stream: StreamNumber; bytes: Uint8Array } | { type: "ended"; code: number };

/**
 * A launcher, or a job shell of Flux's, is about to start a step's tasks or to exit, and waits while the pods exchange
 * their files. The connection ends with no answer if the process may go on. `agent/host/port-guard.c` sends this too.
 */
export interface StepRequest {
  type: "step";
  edge: "begin" | "end";
  pid: number;
  /** The step's name, if processes in several pods take part in it. */
  step?: string;
}

export interface StepAnswer {
  type: "failed";
}

/** All that a new process inherits from the one that starts it. */
export interface ProcessState {
  environment: Variables;
  folder: string;
  umask: number;
  /** The soft and the hard limit of each resource, by its number. No limit is -1. */
  limits: [number, number][];
}

/** Asks for the state in which the pod's hooks have left their shell. */
export interface StateRequest {
  type: "state";
}

export interface StateAnswer {
  type: "state";
  state: ProcessState;
}
