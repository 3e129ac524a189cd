import type { ProcessState } from "./control.ts";
import type { Variables } from "./link.ts";
import type { StreamNumber } from "./output.ts";

/**
 * A job step is a set of tasks that runs in some of a job's pods, beside other steps. It is one `srun` of a Slurm script,
 * or one `submit --into`. Its caller asks the lead for room, and then says what each task is to run.
 */

export interface StepDemand {
  tasks: number;
  pods: number;
  cpusPerTask: number;
  mostPerPod?: number;
  /** The ranks of the pods that the step must have, and of those that it may not. */
  required?: number[];
  excluded?: number[];
  /** The tasks go round the pods in groups of this size. If it is unset, neighbouring tasks share a pod. */
  plane?: number;
  /** The rank of each task's pod, if the caller chooses that. */
  rankOfTask?: number[];
  /** Whether the step holds all the CPUs of its pods, only those of its tasks, or none. */
  holds: "whole" | "exact" | "none";
  /** Whether a pod may have more tasks than CPUs. */
  overcommits?: boolean;
  gpusPerPod?: number;
  gpusPerTask?: number;
}

export interface StepLayout {
  /** The step's pods in order of rank, each with the CPUs that the step may use there and the numbers of its GPUs. */
  pods: { rank: number; cpus: number; gpus: number[] }[];
  /** For each task, the position of its pod in `pods`. */
  podOfTask: number[];
}

export interface TaskLaunch {
  /** The task's program, if that is not the step's. */
  args?: string[];
  variables?: Variables;
  /** The task reads what the caller sends, or a file in its pod, or a descriptor on which each read fails. */
  input?: "stream" | "unreadable" | { path: string };
}

/** What all of a step's tasks have in common. */
export interface StepProgram {
  args: string[];
  /** The text of a script to run with `args`. */
  script?: string;
  /** What a task starts with. For what is unset, it has what its pod's hooks have left. */
  state: Partial<ProcessState>;
  variables: Variables;
  /** The name of a variable in which each task finds its own process id. */
  pidVariable?: string;
  /** Whether the tasks can form one MPI world. */
  hasPmi: boolean;
  keepsLinesWhole: boolean;
}

export interface StepLaunch extends StepProgram {
  /** By position in the layout, and by task. */
  podVariables?: Variables[];
  tasks: TaskLaunch[];
  timeLimitSeconds?: number;
}

export interface TaskEnding {
  task: number;
  code: number;
  isSignal?: boolean;
  isOutOfMemory?: boolean;
  /** Why the program could not be started. */
  startError?: string;
}

/** Why the lead ends a step's tasks. A step that was cancelled, or has lost a pod, has no exit code of its own. */
export interface StepStop {
  cause: "failure" | "cancel" | "time" | "loss";
  message: string;
}

/** What the lead tells a step's caller. `refused` and `ended` are the last. */
export type StepNews =
  | { type: "waiting" }
  | { type: "refused"; lacks: "pods" | "cpus" | "gpus" | "job" }
  | { type: "placed"; id: number; layout: StepLayout }
  | { type: "output"; task: number; stream: StreamNumber; bytes: Uint8Array }
  | { type: "task-ended"; ending: TaskEnding }
  | { type: "input-wanted" }
  | { type: "stopping"; stop: StepStop }
  /** The step has a `code` here if its MPI world has failed. That is then the code of the task that was the cause. */
  | { type: "ended"; code?: number };

/** What a caller may ask of its step. Empty input is the end of the input. */
export type StepCommand =
  | { type: "launch"; launch: StepLaunch }
  | { type: "input"; bytes: Uint8Array }
  | { type: "signal"; signal: string }
  /** The tasks get the job's signal to stop and their time, unless they are to be killed at once. */
  | { type: "stop"; stop: StepStop; kills?: boolean };

/** A process in the lead asks for a step, through the agent's socket. The step is killed if the connection ends. */
export interface RunStepRequest {
  type: "run-step";
  name: string;
  demand: StepDemand;
}

/** What status says of a step. One that has no exit code is still running, or was stopped. */
export interface StepRecord {
  id: number;
  name: string;
  tasks: number;
  pods: number;
  /** When its tasks were started, if they were, in milliseconds since the epoch. */
  began?: number;
  seconds: number;
  exitCode?: number;
}

/** The CLI asks a running lead for its steps. */
export interface ListStepsRequest {
  type: "list-steps";
}

export interface ListedStep extends Omit<StepRecord, "id"> {
  /** A step has no id until it starts. A job of a standing cluster has one from the first. */
  id?: string;
  state: "waiting" | "running" | "ended";
  /** Why it was stopped, if it was. */
  note?: string;
}

export interface ListStepsAnswer {
  type: "steps";
  steps: ListedStep[];
}
