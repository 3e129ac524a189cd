import type { ScriptFiles } from "./allocation.ts";

/** What Slurm's commands ask of their pod's agent, beyond the steps of `protocol/job-steps.ts`. */

/** The helper that runs the script asks for its files. The connection ends when the script's steps have. */
export interface ScriptRequest {
  type: "slurm-script";
}

export type ScriptOrder =
  | { type: "run"; files: ScriptFiles; appends: boolean; folder: string }
  | { type: "signal"; signal: string }
  /** A line for the script's error file. */
  | { type: "note"; text: string };

export interface ScriptEnded {
  type: "ended";
}

/** `scontrol` asks about the job, or for it to be run again. `job` is the id that the user gave. */
export interface ControlRequest {
  type: "slurm-control";
  action: "show" | "requeue";
  job?: string;
}

/** The answer has the job's fields, line by line, or why the request has failed. */
export interface ControlAnswer {
  type: "answer";
  lines?: string[];
  error?: string;
}

/** A pod passes a request to requeue on to the lead. */
export interface RequeueMessage {
  type: "slurm-requeue";
}
