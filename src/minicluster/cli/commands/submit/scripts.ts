import { stat } from "node:fs/promises";
import { readText } from "../../../../manifests/sources.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { printStderr } from "../../../../terminal/terminal.ts";
import type { JobFlags } from "./flags.ts";
import type { Work } from "./manifest.ts";
import { shellUseOf } from "./shell-text.ts";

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

function isGiven(name: string, { env = {}, matrix = [] }: JobFlags): boolean {
  return Object.hasOwn(env, name) || matrix.some((variable) => variable.name === name);
}

/** Warnings about Slurm's variables that the arguments or `--pre` read with no default, and that nothing sets. */
export function slurmWarnings({ args, pre = "" }: Work, flags: JobFlags & { into?: string }): string[] {
  // The cluster of `--into` may well have those variables.
  const { needs } = shellUseOf(flags.into ? "" : [pre, ...args].join("\n"));
  return needs
    .filter((name) => name.startsWith("SLURM") && !isGiven(name, flags))
    .map((name) => `$${name} is not set here, and will be empty; use ${slurmEquivalents[name] ?? "--env"}`);
}

/** What a script needs of Slurm, and whether it asks first if Slurm is there. */
function slurmUseOf({ script = "", pre = "" }: Work, flags: JobFlags): { need?: string; asks: boolean } {
  const { programs, needs, probes } = shellUseOf(script);
  const name = needs.find(
    (each) => each.startsWith("SLURM") && !isGiven(each, flags) && !pre.includes(`${each}=`),
  );
  const own = name && slurmEquivalents[name] ? ` (here it is ${slurmEquivalents[name]})` : "";
  return {
    need: programs.has("srun") ? "runs srun" : name && `reads $${name}, which nothing sets${own}`,
    asks: [...probes].some((probe) => probe === "srun" || probe.startsWith("SLURM")),
  };
}

/** Refuses a script that would go wrong without Slurm. `runtimeOfCluster` is called only with `--into`. */
export async function checkScript(
  work: Work,
  flags: JobFlags & { into?: string },
  runtimeOfCluster: () => Promise<string>,
): Promise<void> {
  const { need, asks } = slurmUseOf(work, flags);
  const remedy = "`muster sbatch` runs a Slurm job script as it is";
  // The manifest of `-f` may set the variables, or the runtime.
  const mayWork = asks || !!flags.file;
  if (need && !(flags.into && (await runtimeOfCluster()) === "slurm")) {
    if (!mayWork) throw new InputError(`${flags.script}: ${need}; ${remedy}`);
    printStderr(`${flags.script}: warning: it ${need}; ${remedy}`);
  } else if (/^#SBATCH/m.test(work.script ?? ""))
    printStderr(`${flags.script}: warning: #SBATCH lines have no effect here; ${remedy}`);
}

export async function readScript(path: string): Promise<string> {
  const text = await readText(path);
  if (!text.trim()) throw new InputError(`${path}: is empty`);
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
