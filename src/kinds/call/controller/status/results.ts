import { isFinal } from "../../../../frisbee/lifecycle.ts";
import type { Result } from "../../api/status.ts";
import type { JobStatus } from "../../api/virtual-object.ts";

/** For the output of all jobs together, as it is stored. */
const outputBudget = 128 * 1024;

/** The API server writes these as six-byte escapes. */
function storedSize(character: string): number {
  if (/["\\\n\r\t]/.test(character)) return 2;
  return character < " " || /[<>&\u2028\u2029]/.test(character) ? 6 : Buffer.byteLength(character);
}

function tailWithin(text: string, budget: number): { text: string; size: number } {
  const characters = [...text];
  let size = 0;
  const cut = characters.findLastIndex((character) => (size += storedSize(character)) > budget);
  return { text: characters.slice(cut + 1).join(""), size: Math.min(size, budget) };
}

/** A job's entry in its Call's status, with its share of the space. */
export function resultOf(
  { target, entry }: Result,
  { phase, message = "", data, outcome }: JobStatus,
  jobs: number,
): Result {
  if (!isFinal(phase)) return { target, entry, phase: "Running", startTime: outcome?.startTime };
  const { stdout = "", stderr = "" } = data ?? {};
  const share = Math.floor(outputBudget / jobs);
  const errors = tailWithin(stderr, stdout ? share / 2 : share);
  const output = tailWithin(stdout, share - errors.size);
  const isCut = output.text !== stdout || errors.text !== stderr;
  return {
    target,
    entry,
    phase,
    ...outcome,
    message: phase === "Failed" ? [...message].slice(0, Math.max(120, share / 2)).join("") : undefined,
    stdout: output.text || undefined,
    stderr: errors.text || undefined,
    truncated: outcome?.truncated || isCut || undefined,
  };
}
