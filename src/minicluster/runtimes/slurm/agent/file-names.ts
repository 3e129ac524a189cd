import type { Variables } from "../../../../protocol/link.ts";

/** Slurm's patterns for the names of input and output files. */

/** Who writes or reads the file. The script has no step. */
export interface Writer {
  step?: number;
  task: number;
  node: number;
  host: string;
}

/** What Slurm writes for `%a` in a job that is of no array. */
const noIndex = "4294967294";

export function differsByTask(pattern: string): boolean {
  return !pattern.includes("\\") && /%\d*[tnN]/.test(pattern.replaceAll("%%", ""));
}

/** `job` has the job's variables. A backslash anywhere turns the replacements off. */
export function expandFileName(pattern: string, job: Variables, { step, task, node, host }: Writer): string {
  if (pattern.includes("\\")) return pattern.replace(/\\(.?)/gs, "$1");
  const {
    SLURM_JOB_ID: id = "",
    SLURM_ARRAY_JOB_ID: arrayId = id,
    SLURM_ARRAY_TASK_ID: index = noIndex,
  } = job;
  const numbers = { A: arrayId, a: index, b: index.slice(-1), j: id, J: id, n: node, t: task, s: step };
  const words = { N: host, u: job.SLURM_JOB_USER ?? "", x: job.SLURM_JOB_NAME ?? "", s: "batch", "%": "%" };
  return pattern.replace(/%(\d*)(.)/gs, (whole, width: string, letter: string) => {
    const number = numbers[letter as keyof typeof numbers];
    if (number === undefined) return words[letter as keyof typeof words] ?? whole;
    const padded = String(number).padStart(Math.min(10, Number(width)), "0");
    return letter === "J" && step !== undefined ? `${padded}.${step}` : padded;
  });
}
