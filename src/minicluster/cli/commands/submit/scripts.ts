import { stat } from "node:fs/promises";
import { readText } from "../../../../manifests/sources.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { printStderr } from "../../../../terminal/terminal.ts";
import type { JobFlags } from "./flags.ts";
import type { Work } from "./manifest.ts";

function srunAdvice({ launcher, runtime, view }: JobFlags): string {
  const replacement = runtime === "flux" || view ? "flux run" : "mpirun";
  return launcher
    ? `write ${replacement} in its place, or the program runs in one pod alone`
    : `the whole script runs once for each task, so leave srun out, or add --launcher and write ${replacement}`;
}

const slurmEquivalents: Record<string, string> = {
  SLURM_PROCID: "$MUSTER_TASK",
  SLURM_NTASKS: "$MUSTER_TASKS",
  SLURM_LOCALID: "$MUSTER_LOCAL_TASK",
  SLURM_NODEID: "$MUSTER_POD",
  SLURM_NNODES: "$MUSTER_PODS",
  SLURM_JOB_NUM_NODES: "$MUSTER_PODS",
  SLURM_SUBMIT_DIR: "$PWD",
  SLURM_ARRAY_TASK_ID: "--matrix SLURM_ARRAY_TASK_ID=1..20",
};

/** Warnings about Slurm's variables that the work reads with no default, and that nothing sets. */
export function slurmWarnings(
  { args, script = "", pre = "" }: Work,
  { env = {}, matrix = [] }: JobFlags,
): string[] {
  const text = [...args, script, pre].join("\n").replace(/^[ \t]*#.*/gm, "");
  const namesIn = (pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([name]) => name);
  const given = new Set([
    ...Object.keys(env),
    ...matrix.map(({ name }) => name),
    ...namesIn(/\bSLURM\w+(?==)/g),
  ]);
  const read = new Set(namesIn(/(?<=\$|\$\{|\$\(\([^()]{0,80})\bSLURM\w+\b(?!:?[-=+?][^()]{0,80}\})/g));
  return [...read]
    .filter((name) => !given.has(name))
    .map((name) => `$${name} is not set here, and will be empty; use ${slurmEquivalents[name] ?? "--env"}`);
}

/** Reads the file of `--script`, and warns of what only Slurm would act on. */
export async function readScript(path: string, flags: JobFlags): Promise<string> {
  const text = await readText(path);
  if (!text.trim()) throw new InputError(`${path}: is empty`);
  if (/^#SBATCH/m.test(text))
    printStderr(`${path}: warning: #SBATCH lines have no effect; give their settings as flags`);
  if (text.split("\n").some((line) => /(^|[\s;&|(])srun\s/.test(line.split("#")[0] ?? "")))
    printStderr(`${path}: warning: there is no srun; ${srunAdvice(flags)}`);
  return text;
}

/**
 * The `pre` hook for `--pre`, which is shell text or the name of a file that holds some. Like a script, and unlike a
 * manifest's hook, it fails if its last command does.
 */
export async function readPre(given: string): Promise<string> {
  const isFile = (await stat(given).catch(() => undefined))?.isFile();
  const text = isFile ? await readText(given) : given;
  if (/^#!(?!.*\b(ba|da)?sh\b)/.test(text))
    throw new InputError(
      `${given}: --pre takes bash; upload this file, and give --pre a command that runs it`,
    );
  return `${text.trimEnd()}\n(exit $?) || exit\n`;
}
