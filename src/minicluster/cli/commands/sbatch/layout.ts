import { UsageError } from "../../../../protocol/slurm/options.ts";
import { parseCount, parseGpus, parseGres, parseNodeRange } from "../../../../protocol/slurm/values.ts";
import { counted } from "../../../../terminal/meter.ts";
import { maximumSize } from "../../../api/names.ts";
import type { Settings } from "./settings.ts";

/** Works out the pods of a job, and the tasks, CPUs and GPUs of each. */

export interface Layout {
  pods: number;
  /** The total, if the options say it. */
  tasks?: number;
  tasksPerNode?: number;
  cpusPerTask?: number;
  /** These two are for each pod. */
  cpus: number;
  gpus: number;
  notes: string[];
}

/** With no `--nodes`, a pod gets no more CPUs or GPUs than this, so that it fits a common node. */
const mostInPod = 8;

/** Generic resources that only reserve scratch space or bandwidth, or narrow the choice of nodes. */
const harmlessResource = /tmp|scratch|disk|ssd|nvme|local|storage|net|bandwidth|lustre|gpfs|mem|vram|flash/i;

function gpusOfGres(text: string): number {
  const { gpus, others } = parseGres(text);
  const needed = others.find((name) => !harmlessResource.test(name));
  if (needed) throw new UsageError(`the resource "${needed}" cannot be provided; only gpu can`);
  return gpus;
}

/** The CPUs and GPUs in a value of `--tres-per-task`. */
function parseTres(text: string): { cpus?: number; gpus?: number } {
  const [, cpus] = /(?:^|,)cpu[=:]([^,]*)/.exec(text) ?? [];
  const gpus = gpusOfGres(text.replace(/(^|,)cpu[=:][^,]*/, ""));
  return { cpus: cpus === undefined ? undefined : parseCount(cpus), gpus: gpus || undefined };
}

/** The number of names in a list such as `a,b[1-3,7]`. */
function countHosts(text: string): number {
  const sizeOf = (ranges: string): number =>
    ranges.split(",").reduce((sum, range) => {
      const [first = 0, last = first] = range.split("-").map(Number);
      return sum + (last >= first ? last - first + 1 : 1);
    }, 0);
  const counts = [...new Set(text.match(/(?:\[[^\]]*\]|[^,\s])+/g))].map((name) =>
    [...name.matchAll(/\[([^\]]*)\]/g)].reduce((product, [, ranges = ""]) => product * sizeOf(ranges), 1),
  );
  return counts.reduce((sum, count) => sum + count, 0) || 1;
}

/** The sockets, cores and threads that each node must have, as far as they are given. */
function readShape(settings: Settings): (number | undefined)[] {
  const least = (text: string): number | undefined => (text === "*" ? undefined : parseNodeRange(text).least);
  const all = settings.read("extra-node-info", (text) => text.split(":").map(least)) ?? [];
  const names = ["sockets-per-node", "cores-per-socket", "threads-per-core"] as const;
  return names.map((name, position) => settings.read(name, least) ?? all[position]);
}

/** The numbers that the options give. */
interface Asked extends Pick<Layout, "tasks" | "tasksPerNode" | "cpusPerTask"> {
  nodes?: { least: number; most: number };
  shape: (number | undefined)[];
  tasksPerGpu?: number;
  gpus?: number;
  gpusPerNode?: number;
  gpusPerTask?: number;
}

function readAsked(settings: Settings): Asked {
  const tres = settings.read("tres-per-task", parseTres);
  const shape = readShape(settings);
  const hosts = settings.text("nodelist") && settings.read("nodelist", countHosts);
  const gpusPerSocket = settings.read("gpus-per-socket", parseGpus) ?? 0;
  const gres = settings.read("gres", gpusOfGres) ?? 0;
  const gpusPerNode = settings.read("gpus-per-node", parseGpus) ?? 0;
  const isGresLast = settings.last("gres", "gpus-per-node")?.name === "gres";
  return {
    nodes: settings.read("nodes", parseNodeRange) ?? (hosts ? { least: hosts, most: Infinity } : undefined),
    shape,
    tasks: settings.read("ntasks", parseCount),
    tasksPerNode: settings.read("ntasks-per-node", parseCount),
    tasksPerGpu: settings.read("ntasks-per-gpu", parseCount),
    cpusPerTask: settings.read("cpus-per-task", parseCount) ?? tres?.cpus,
    gpus: settings.read("gpus", parseGpus) || undefined,
    gpusPerNode: (isGresLast && gres) || gpusPerNode || gres || gpusPerSocket * (shape[0] ?? 1) || undefined,
    gpusPerTask: settings.read("gpus-per-task", parseGpus) || tres?.gpus,
  };
}

/** The number of tasks, if it does not depend on the number of pods. */
function fixedTasks({ tasks, gpus, gpusPerTask, tasksPerGpu, tasksPerNode }: Asked): number | undefined {
  if (tasks || !gpus || tasksPerNode) return tasks;
  return tasksPerGpu ? gpus * tasksPerGpu : gpusPerTask && Math.ceil(gpus / gpusPerTask);
}

/** The tasks of each pod, if the options give them. Slurm starts one on each thread of a shape that is asked for. */
function tasksInEach({ tasksPerNode, tasksPerGpu, gpusPerNode, nodes, shape }: Asked): number | undefined {
  if (tasksPerNode) return tasksPerNode;
  if (tasksPerGpu && gpusPerNode) return tasksPerGpu * gpusPerNode;
  const given = shape.filter((count) => count !== undefined);
  return nodes && given.length > 0 ? given.reduce((product, count) => product * count) : undefined;
}

/** The fewest pods that the numbers themselves demand. */
function neededPods({ tasksPerNode, gpus, gpusPerNode }: Asked, tasks = 1): number {
  return Math.ceil(Math.max(tasks / (tasksPerNode ?? tasks), gpus && gpusPerNode ? gpus / gpusPerNode : 1));
}

/** The pods of a job that does not say how many it wants. */
function packedPods(asked: Asked, tasks: number | undefined, isOvercommitted: boolean): number {
  const { tasksPerNode, cpusPerTask = 1, gpus, gpusPerNode, gpusPerTask = 1 } = asked;
  // Each further pod would multiply the GPUs that are asked for each node.
  if (tasksPerNode || gpusPerNode || isOvercommitted) return neededPods(asked, tasks);
  const tasksInPod = Math.max(1, Math.floor(mostInPod / Math.max(cpusPerTask, gpusPerTask)));
  const pods = Math.ceil((tasks ?? 1) / tasksInPod);
  if (!gpus) return pods;
  // Pods are alike, so only a number that divides the GPUs asks for no more than the job wants.
  let even = Math.min(gpus, Math.max(pods, Math.ceil(gpus / mostInPod)));
  while (gpus % even > 0) even++;
  return Math.min(even, tasks ?? even);
}

function podsFor(settings: Settings, asked: Asked, notes: string[]): number {
  const { nodes } = asked;
  const tasks = fixedTasks(asked);
  const needed = neededPods(asked, tasks);
  if (!nodes) {
    const pods = packedPods(asked, tasks, settings.has("overcommit"));
    if (pods > needed) notes.push(`the job is spread over ${pods} pods; --nodes sets another number`);
    return pods;
  }
  if (needed > nodes.most)
    settings.refuse("nodes", `the job needs ${needed} nodes, with the tasks or GPUs that it allows on each`);
  if (!tasks || tasks >= nodes.least) return Math.max(nodes.least, needed);
  notes.push(`${counted(tasks, "task")} cannot use ${nodes.least} nodes, so the job gets ${tasks}`);
  return tasks;
}

function gpusFor(
  { gpus = 0, gpusPerNode = 0, gpusPerTask = 0, tasksPerGpu }: Asked,
  pods: number,
  tasksInPod: number,
): number {
  const given = Math.max(gpusPerNode, Math.ceil(gpus / pods), gpusPerTask * tasksInPod);
  return given || (tasksPerGpu ? Math.ceil(tasksInPod / tasksPerGpu) : 0);
}

export function layoutOf(settings: Settings): Layout {
  const [asked, notes] = [readAsked(settings), [] as string[]];
  const { tasksPerNode, cpusPerTask } = asked;
  const pods = podsFor(settings, asked, notes);
  if (pods > maximumSize)
    settings.refuse(settings.has("nodes") ? "nodes" : "ntasks", `a job has at most ${maximumSize} pods`);
  const inEach = tasksInEach(asked);
  const tasks = fixedTasks(asked) ?? (inEach && inEach * pods);
  const evenShare = Math.ceil((tasks ?? pods) / pods);
  const gpus = gpusFor(asked, pods, evenShare);
  if (asked.gpus && gpus * pods > asked.gpus)
    notes.push(`all pods are alike, so each of the ${pods} gets ${counted(gpus, "GPU")}`);
  const cpus = Math.max(
    (settings.has("overcommit") ? 1 : (tasksPerNode ?? evenShare)) * (cpusPerTask ?? 1),
    gpus * (settings.read("cpus-per-gpu", parseCount) ?? 0),
    settings.read("mincpus", parseCount) ?? 0,
  );
  return { pods, tasks, tasksPerNode, cpusPerTask, cpus, gpus, notes };
}
