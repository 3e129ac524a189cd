import type { StepDemand } from "../../../../../protocol/job-steps.ts";
import { expandHosts } from "../../../../../protocol/slurm/hostlist.ts";
import { UsageError } from "../../../../../protocol/slurm/options.ts";
import { parseCount, parseGpus, parseGres, parseNodeRange } from "../../../../../protocol/slurm/values.ts";
import { type SrunOptions, StepError } from "./srun-options.ts";

/** Works out what a step asks of the job's nodes, by Slurm's rules. The job's own options are a step's defaults. */

export interface DemandContext {
  /** The job's nodes, and the CPUs of each. */
  hosts: string[];
  cpus: number;
  readFile: (path: string) => string;
  warn: (message: string) => void;
}

interface Distribution {
  isArbitrary?: boolean;
  plane?: number;
}

export function cannotCreate({ environment }: SrunOptions, cause: string): StepError {
  return new StepError(`Unable to create step for job ${environment.SLURM_JOB_ID}: ${cause}`);
}

export const badNodes = "Requested node configuration is not available";

/** Only the first part concerns the nodes. The others are about sockets and cores. */
function parseDistribution(text: string, planeSize = "1"): Distribution {
  const [, kind, size = planeSize] =
    /^(block|cyclic|arbitrary|plane|\*|unknown|(?:no)?pack)(?:=(\d+))?([:,]|$)/i.exec(text) ?? [];
  if (!kind) throw new UsageError(`"${text}" is not block, cyclic, plane=SIZE or arbitrary`);
  const planes: Record<string, number> = { cyclic: 1, plane: parseCount(size) };
  return { isArbitrary: kind === "arbitrary", plane: planes[kind.toLowerCase()] };
}

/** The ranks of a list of hosts, or of a file of them. A host that is not the job's has the rank -1. */
function ranksOf(
  options: SrunOptions,
  name: string,
  { hosts, readFile }: DemandContext,
): number[] | undefined {
  const ranks = new Map(hosts.map((host, rank) => [host, rank]));
  return options
    .read(name, (text) =>
      expandHosts(name === "nodefile" || text.includes("/") ? readFile(text).replace(/#.*/g, "") : text),
    )
    ?.map((host) => ranks.get(host.split(".")[0]!) ?? -1);
}

/** The number of tasks, unless it follows from the nodes. `--ntasks-per-node` on the command line outweighs the job's number. */
function tasksAskedFor(options: SrunOptions): number | undefined {
  const isOutweighed = !options.isGiven("ntasks") && options.isGiven("ntasks-per-node");
  return isOutweighed ? undefined : options.read("ntasks", parseCount);
}

/** The number of nodes. `usable` is how many the step may choose among, and `required` how many it must have. */
function countPods(
  options: SrunOptions,
  { hosts, warn }: DemandContext,
  usable: number,
  required: number,
): number {
  const { least, most } = options.read("nodes", parseNodeRange) ?? { least: 1, most: hosts.length };
  const [tasks, perNode] = [tasksAskedFor(options), options.read("ntasks-per-node", parseCount)];
  if (least > hosts.length) throw new StepError(`Only allocated ${hosts.length} nodes asked for ${least}`);
  if (options.isGiven("nodes") && required > most)
    throw new StepError(
      `Required nodelist includes more nodes than permitted by max-node count (${required} > ${most})`,
    );
  let pods = options.isGiven("nodes") ? Math.max(least, Math.min(most, usable)) : Math.min(most, usable);
  if (tasks && !options.isGiven("nodes") && options.isGiven("ntasks-per-node"))
    pods = Math.min(pods, Math.ceil(tasks / perNode!));
  if (!tasks || tasks >= pods) return Math.max(1, pods, required);
  if (tasks < least)
    warn(`Warning: can't run ${tasks} processes on ${least} nodes, setting nnodes to ${tasks}`);
  return tasks;
}

function choosePods(
  options: SrunOptions,
  context: DemandContext,
  listed: number[] = [],
): Pick<StepDemand, "pods" | "required" | "excluded"> {
  const { length } = context.hosts;
  const first = options.read("relative", (text) => parseCount(text, 0));
  const excluded = [...new Set(ranksOf(options, "exclude", context))].filter((rank) => rank >= 0);
  const required = [...new Set(listed)];
  const pods = countPods(options, context, length - excluded.length - (first ?? 0), required.length);
  if (first === undefined) return { pods, required: required.slice(0, pods), excluded };
  if (first + pods > length)
    throw new StepError(
      `--relative and --nodes option incompatible with count of allocated nodes (${first}+${pods}>${length})`,
    );
  return { pods, required: Array.from({ length: pods }, (_, at) => first + at) };
}

/** A step that asks for no GPUs sees all of its nodes', and holds none. */
function gpusOf(options: SrunOptions, pods: number): Pick<StepDemand, "gpusPerPod" | "gpusPerTask"> {
  const total = options.read("gpus", parseGpus);
  const gpusPerPod =
    options.read("gpus-per-node", parseGpus) ??
    options.read("gres", parseGres)?.gpus ??
    (total && Math.ceil(total / pods));
  const inheritsPerTask = gpusPerPod === undefined || options.isGiven("gpus-per-task");
  return { gpusPerPod, gpusPerTask: inheritsPerTask ? options.read("gpus-per-task", parseGpus) : undefined };
}

/** The job's CPUs for each task pass to a step only if its tasks then fit, as scripts for Slurm 22.05 and 23.02 expect. */
function cpusOf(
  options: SrunOptions,
  tasksPerPod: number,
  cpus: number,
): Pick<StepDemand, "cpusPerTask" | "holds"> {
  const asked = options.read("cpus-per-task", parseCount);
  const isOwn = options.isGiven("cpus-per-task") || !!options.environment.SRUN_CPUS_PER_TASK;
  const cpusPerTask = asked && (isOwn || asked * tasksPerPod <= cpus) ? asked : undefined;
  const isExact =
    (options.isOn("exact") || options.isOn("exclusive") || !!cpusPerTask) && !options.isOn("whole");
  return {
    cpusPerTask: cpusPerTask ?? 1,
    holds: options.isOn("overlap") ? "none" : isExact ? "exact" : "whole",
  };
}

/** It throws a `StepError`. */
export function demandOf(options: SrunOptions, context: DemandContext): StepDemand {
  const { isArbitrary, plane } =
    options.read("distribution", (text) =>
      parseDistribution(text, options.environment.SLURM_DIST_PLANESIZE),
    ) ?? {};
  const listed = ranksOf(options, "nodelist", context) ?? ranksOf(options, "nodefile", context);
  if (listed?.includes(-1)) throw cannotCreate(options, badNodes);
  if (isArbitrary && !listed)
    throw new StepError("--distribution=arbitrary needs --nodelist or SLURM_HOSTFILE");
  const rankOfTask = isArbitrary
    ? listed!.slice(0, options.isGiven("ntasks") ? tasksAskedFor(options) : undefined)
    : undefined;
  const nodes = rankOfTask ? { pods: new Set(rankOfTask).size } : choosePods(options, context, listed);
  const perNode = options.read("ntasks-per-node", parseCount);
  const tasks = rankOfTask?.length ?? tasksAskedFor(options) ?? nodes.pods * (perNode ?? 1);
  const isEven = tasks === nodes.pods * (perNode ?? 0);
  if (perNode && tasks > perNode && !isEven)
    context.warn(
      `Warning: can't honor --ntasks-per-node set to ${perNode} which doesn't match the requested tasks ${tasks} with the number of requested nodes ${nodes.pods}. Ignoring --ntasks-per-node.`,
    );
  return {
    ...{ tasks, ...nodes, plane, rankOfTask, overcommits: options.isOn("overcommit") },
    mostPerPod: isEven && !rankOfTask ? perNode : undefined,
    ...cpusOf(options, Math.ceil(tasks / nodes.pods), context.cpus),
    ...gpusOf(options, nodes.pods),
  };
}
