import { storedSizeOf, tailWithin } from "../../../../kube/stored-size.ts";
import { isFinal } from "../../../lifecycle.ts";
import type { TargetResult } from "../../api/status.ts";
import type { JobStatus } from "../../api/virtual-object.ts";

/** The number of bytes in a Call's status for the output of all its jobs together, after JSON escaping. */
const outputBudget = 128 * 1024;

function withoutOutputs({ outputs = {} }: JobStatus["outcome"] = {}): Partial<TargetResult> {
  return { outputs: undefined, outputsLeftOut: Object.keys(outputs)[0]?.slice(0, 40) };
}

/** The ends of a job's two streams that fit into `bytes` together. */
function streamsWithin(
  data: JobStatus["data"],
  bytes: number,
): { stdout?: string; stderr?: string; isCut: boolean } {
  const { stdout = "", stderr = "" } = data ?? {};
  const errors = tailWithin(stderr, stdout ? bytes / 2 : bytes);
  const output = tailWithin(stdout, bytes - errors.size);
  const isCut = output.text !== stdout || errors.text !== stderr;
  return { stdout: output.text || undefined, stderr: errors.text || undefined, isCut };
}

/**
 * Builds a job's entry in its Call's status. The output is cut to the job's share of `outputBudget`. A job that is
 * Pending has the outcome of its last try.
 */
export function resultOf(
  { target, entry }: TargetResult,
  { phase, message = "", data, outcome }: JobStatus,
  jobs: number,
): TargetResult {
  if (!isFinal(phase) && phase !== "Pending")
    return {
      target,
      entry,
      phase: "Running",
      startTime: outcome?.startTime,
      attempts: outcome?.attempts,
    };
  const share = Math.floor(outputBudget / jobs);
  const hasRoom = storedSizeOf(outcome?.outputs ?? "") <= share;
  const { stdout, stderr, isCut } = streamsWithin(data, share);
  return {
    target,
    entry,
    phase,
    ...outcome,
    ...(hasRoom ? {} : withoutOutputs(outcome)),
    message: phase !== "Success" ? [...message].slice(0, Math.max(120, share / 2)).join("") : undefined,
    stdout,
    stderr,
    truncated: outcome?.truncated || isCut || !hasRoom || undefined,
  };
}
