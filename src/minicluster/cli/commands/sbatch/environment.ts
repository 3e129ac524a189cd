import { UsageError } from "../../../../protocol/slurm/options.ts";
import { parseExport } from "../../../../protocol/slurm/values.ts";
import { shellName } from "../../../../schema/fields.ts";
import type { OptionName } from "./options.ts";
import { memoryVariable } from "./resources.ts";
import type { Settings, Variables } from "./settings.ts";

/** The variables that a job gets from its options. The agent adds those that describe the job and its pods. */

const repeatedOptions: Partial<Record<OptionName, string>> = {
  account: "SLURM_JOB_ACCOUNT",
  partition: "SLURM_JOB_PARTITION",
  qos: "SLURM_JOB_QOS",
  reservation: "SLURM_JOB_RESERVATION",
  dependency: "SLURM_JOB_DEPENDENCY",
  gpus: "SLURM_GPUS",
  "gpus-per-node": "SLURM_GPUS_PER_NODE",
  "gpus-per-socket": "SLURM_GPUS_PER_SOCKET",
  "gpus-per-task": "SLURM_GPUS_PER_TASK",
  "gpu-bind": "SLURM_GPU_BIND",
  "gpu-freq": "SLURM_GPU_FREQ",
  "cpus-per-gpu": "SLURM_CPUS_PER_GPU",
  "ntasks-per-core": "SLURM_NTASKS_PER_CORE",
  "ntasks-per-gpu": "SLURM_NTASKS_PER_GPU",
  "ntasks-per-socket": "SLURM_NTASKS_PER_SOCKET",
  "threads-per-core": "SLURM_THREADS_PER_CORE",
  export: "SLURM_EXPORT_ENV",
};

function parseDistribution(text: string): Variables {
  const [, size] = /^plane=([1-9]\d*)/.exec(text) ?? [];
  if (size) return { SLURM_DISTRIBUTION: "plane", SLURM_DIST_PLANESIZE: size };
  if (text.startsWith("arbitrary"))
    throw new UsageError("arbitrary needs the names of nodes, which pods lack");
  if (/^((\*|block|f?cyclic|(no)?pack)([:,]|$))+$/i.test(text)) return { SLURM_DISTRIBUTION: text };
  throw new UsageError(`"${text}" is not a distribution such as block, cyclic, block:cyclic or plane=2`);
}

function exportedBy(text: string, variables: Variables): [string, string | undefined][] {
  return parseExport(text).named.map(([name, value]) => {
    if (!shellName.test(name)) throw new UsageError(`"${name}" is not the name of a variable`);
    return [name, value ?? (Object.hasOwn(variables, name) ? variables[name] : undefined)];
  });
}

export function environmentOf(
  settings: Settings,
  variables: Variables,
): { environment: Record<string, string>; notes: string[] } {
  const exported = settings.read("export", (text) => exportedBy(text, variables)) ?? [];
  const repeated: Variables = Object.fromEntries(
    Object.entries(repeatedOptions).map(([name, variable]) => [variable, settings.text(name as OptionName)]),
  );
  const all: Variables = {
    ...Object.fromEntries(exported),
    ...Object.fromEntries(Object.entries(repeated).filter(([, value]) => value)),
    ...memoryVariable(settings),
    ...settings.read("distribution", parseDistribution),
    ...(settings.has("overcommit") && { SLURM_OVERCOMMIT: "1" }),
  };
  if (/^all$/i.test(all.SLURM_EXPORT_ENV ?? "")) delete all.SLURM_EXPORT_ENV;
  const unset = exported.flatMap(([name, value]) => (value === undefined ? name : []));
  return {
    environment: Object.fromEntries(
      Object.entries(all).filter((entry): entry is [string, string] => entry[1] !== undefined),
    ),
    notes: unset.length > 0 ? [`warning: --export names ${unset.join(", ")}, with no value here`] : [],
  };
}
