import type { StepProgram, TaskEnding, TaskLaunch } from "../../protocol/job-steps.ts";
import type { TaskNumbers } from "../../protocol/link.ts";
import type { StreamNumber } from "../../protocol/output.ts";
import type { WorldLayout } from "../pmi/server.ts";

/** What the lead and a pod say to each other about a job step. `step` is a number that no other step has. */

export interface StepStart {
  type: "step-start";
  step: number;
  /** The id by which the user knows the step. */
  label: string;
  /** The link's stream for the step's output. Each running step has its own, so that a slow caller holds back no other. */
  outputStream: string;
  program: StepProgram;
  tasks: (TaskLaunch & { numbers: TaskNumbers })[];
  world?: WorldLayout;
}

export type StepOrder =
  | StepStart
  | { type: "step-signal"; step: number; signal: string }
  /** Empty input is the end of the input. The pod answers with `step-fed` once it has room for more. */
  | { type: "step-input"; step: number; bytes: Uint8Array }
  /** What all the pods have given with `step-gather`, one after the other. */
  | { type: "step-gathered"; step: number; sizes: number[]; bytes: Uint8Array };

export type StepMessage =
  | {
      type: "step-output";
      step: number;
      outputStream: string;
      task: number;
      stream: StreamNumber;
      bytes: Uint8Array;
    }
  | { type: "step-task-ended"; step: number; ending: TaskEnding }
  | { type: "step-fed"; step: number }
  | { type: "step-gather"; step: number; bytes: Uint8Array }
  /** A task has called MPI_Init, MPI_Finalize or MPI_Abort. */
  | { type: "step-mpi"; step: number; task: number; call: "init" | "finalize" | "abort"; code?: number }
  /** Nothing of the step runs in the pod any more, and all of its output has been sent. */
  | { type: "step-done"; step: number };

/** The name under which a pod holds a step's tasks, as guests of one job. */
export function jobNameOf(step: number): string {
  return `step-${step}`;
}
