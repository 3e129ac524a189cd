import { parseGres, parseMebibytes } from "../../../../protocol/slurm/values.ts";
import { diskResource } from "../submit/disk.ts";
import type { Layout } from "./layout.ts";
import type { Settings } from "./settings.ts";

/** What each pod asks of Kubernetes. */

const memoryVariables = {
  mem: "SLURM_MEM_PER_NODE",
  "mem-per-cpu": "SLURM_MEM_PER_CPU",
  "mem-per-gpu": "SLURM_MEM_PER_GPU",
} as const;

type MemoryOption = keyof typeof memoryVariables;

/** The option about memory that counts, with its MiB. One on the command line takes the place of the header's. */
function readMemory(settings: Settings): { name: MemoryOption; mebibytes: number } | undefined {
  const names = Object.keys(memoryVariables) as MemoryOption[];
  const last = settings.last(...names);
  if (!last) return undefined;
  const name = last.name as MemoryOption;
  const rival = names.find((other) => other !== name && settings.last(other)?.source === last.source);
  if (rival) settings.refuse(name, `cannot be used with --${rival}; give one of them`);
  return { name, mebibytes: settings.read(name, parseMebibytes)! };
}

export function memoryVariable(settings: Settings): Record<string, string> {
  const memory = readMemory(settings);
  return memory?.mebibytes ? { [memoryVariables[memory.name]]: String(memory.mebibytes) } : {};
}

function quantityOf(mebibytes: number | undefined): string | undefined {
  if (!mebibytes) return undefined;
  return mebibytes % 1024 ? `${mebibytes}Mi` : `${mebibytes / 1024}Gi`;
}

export function resourcesOf(settings: Settings, { cpus, gpus }: Layout): object | undefined {
  const memory = readMemory(settings);
  const factors = { mem: 1, "mem-per-cpu": cpus, "mem-per-gpu": gpus };
  const limits = {
    cpu: settings.has("oversubscribe") ? undefined : String(cpus),
    memory: quantityOf(memory && memory.mebibytes * factors[memory.name]),
    "nvidia.com/gpu": gpus || undefined,
  };
  // Slurm's `--tmp` is the least that a node must have, and caps nothing.
  const requests = { ...limits, [diskResource]: quantityOf(settings.read("tmp", parseMebibytes)) };
  if (settings.has("exclusive")) limits.cpu = undefined;
  const unlessEmpty = (amounts: object): object | undefined =>
    Object.values(amounts).some(Boolean) ? amounts : undefined;
  return unlessEmpty(requests) && { requests, limits: unlessEmpty(limits) };
}

/** The parts of the options about GPUs and other resources that have no effect. */
export function unenforcedResources(settings: Settings): string[] {
  const gres = settings.text("gres") ?? "";
  const counts = (["gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"] as const).flatMap(
    (name) => settings.text(name)?.split(",") ?? [],
  );
  const types = [...(gres.match(/(?<=\bgpu:)[^,]+/g) ?? []), ...counts].flatMap((entry) =>
    /^\d+$/.test(entry) ? [] : `the GPU type ${entry.split(":")[0]}`,
  );
  return [...new Set(types), ...parseGres(gres).others.map((name) => `--gres=${name}`)];
}
