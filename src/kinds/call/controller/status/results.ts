import { isFinal } from "../../../../frisbee/lifecycle.ts";
import type { Result } from "../../api/status.ts";
import type { JobStatus } from "../../api/virtual-object.ts";

/** The number of bytes in a Call's status for the output of all its jobs together, after JSON escaping. */
const outputBudget = 128 * 1024;

/**
 * The size of a character in stored JSON. The API server writes control characters, `<`, `>`, `&` and the
 * Unicode line separators as six-byte escapes.
 */
function storedSize(character: string): number {
  if (/["\\\n\r\t]/.test(character)) return 2;
  return character < " " || /[<>&\u2028\u2029]/.test(character) ? 6 : Buffer.byteLength(character);
}

/** The longest end of a text whose stored size fits the budget. */
function tailWithin(text: string, budget: number): { text: string; size: number } {
  const characters = [...text];
  let size = 0;
  const cut = characters.findLastIndex((character) => (size += storedSize(character)) > budget);
  return { text: characters.slice(cut + 1).join(""), size: Math.min(size, budget) };
}

/** Builds a job's entry in its Call's status. The output is cut to the job's share of `outputBudget`. */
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
