import type { StepDemand, StepLayout } from "../../protocol/job-steps.ts";

/** What each pod of a job has for its steps. */
export interface Capacity {
  pods: number;
  cpus: number;
  gpus: number;
}

interface Candidate {
  rank: number;
  /** How many of the step's tasks it has room for. */
  room: number;
  isIdle: boolean;
}

/** Deals the tasks out one by one, so that the pods have equally many as far as their room allows. */
function countTasks(tasks: number, pods: Candidate[]): number[] {
  const counts = pods.map(() => 0);
  for (let dealt = 0; dealt < tasks; )
    for (const [at, { room }] of pods.entries())
      if (dealt < tasks && counts[at]! < room) [counts[at], dealt] = [counts[at]! + 1, dealt + 1];
  return counts;
}

function spread({ tasks, plane }: StepDemand, pods: Candidate[]): number[] {
  if (!plane) return countTasks(tasks, pods).flatMap((count, at) => Array<number>(count).fill(at));
  const [podOfTask, counts] = [[] as number[], pods.map(() => 0)];
  // Every pod must get a task, so the last tasks are kept for the pods that have none yet.
  for (let empty = pods.length; podOfTask.length < tasks; )
    for (const [at, { room }] of pods.entries()) {
      if (counts[at] === 0) empty--;
      const count = Math.min(plane, room - counts[at]!, tasks - podOfTask.length - empty);
      podOfTask.push(...Array<number>(count).fill(at));
      counts[at]! += count;
    }
  return podOfTask;
}

/** Shares out the CPUs and GPUs of a job's pods among its steps, as Slurm does within an allocation. */
export class Slots {
  /** The layouts that hold something, with the CPUs that each holds in each of its pods. */
  readonly #held = new Map<StepLayout, number[]>();
  readonly #usedCpus = new Map<number, number>();
  readonly #usedGpus = new Map<number, Set<number>>();

  constructor(readonly capacity: Capacity) {}

  /** What the job lacks for a step that could not run even alone. */
  lacks(demand: StepDemand): "pods" | "cpus" | "gpus" | undefined {
    const { pods, required = [], excluded = [] } = demand;
    const fits = (asked: StepDemand): boolean => !!new Slots(this.capacity).take(asked, () => true);
    if (
      pods > this.capacity.pods - new Set(excluded).size ||
      required.some((rank) => excluded.includes(rank))
    )
      return "pods";
    if (fits(demand)) return undefined;
    return fits({ ...demand, gpusPerPod: 0, gpusPerTask: 0 }) ? "gpus" : "cpus";
  }

  /** Lays a step out and holds its share, if there is room for it now among the pods that are up. */
  take(demand: StepDemand, isUp: (rank: number) => boolean): StepLayout | undefined {
    const chosen = this.#choose(demand, isUp);
    if (!chosen) return undefined;
    const podOfTask =
      demand.rankOfTask?.map((rank) => chosen.findIndex((pod) => pod.rank === rank)) ??
      spread(demand, chosen);
    const counts = chosen.map(() => 0);
    for (const at of podOfTask) counts[at]!++;
    if (chosen.some(({ room }, at) => counts[at]! > room)) return undefined;
    const pods = chosen.map(({ rank }, at) => this.#shareOf(demand, rank, counts[at]!));
    const layout = { pods, podOfTask };
    if (demand.holds !== "none") this.#hold(layout, demand);
    return layout;
  }

  release(layout: StepLayout): void {
    for (const [at, cpus] of this.#held.get(layout)?.entries() ?? []) {
      const { rank, gpus } = layout.pods[at]!;
      this.#usedCpus.set(rank, this.#usedCpus.get(rank)! - cpus);
      for (const gpu of gpus) this.#usedGpus.get(rank)!.delete(gpu);
    }
    this.#held.delete(layout);
  }

  #hold(layout: StepLayout, { holds, overcommits, cpusPerTask }: StepDemand): void {
    const held = layout.pods.map(({ cpus }) =>
      overcommits && holds === "exact" ? Math.min(cpus, cpusPerTask) : cpus,
    );
    this.#held.set(layout, held);
    for (const [at, { rank, gpus }] of layout.pods.entries()) {
      this.#usedCpus.set(rank, (this.#usedCpus.get(rank) ?? 0) + held[at]!);
      this.#usedGpus.set(rank, new Set([...(this.#usedGpus.get(rank) ?? []), ...gpus]));
    }
  }

  #shareOf(demand: StepDemand, rank: number, tasks: number): StepLayout["pods"][number] {
    const { holds, cpusPerTask, gpusPerPod = 0, gpusPerTask = 0 } = demand;
    const { cpus } = this.capacity;
    return {
      rank,
      cpus: holds === "exact" ? Math.min(cpus, tasks * cpusPerTask) : cpus,
      gpus: this.#freeGpus(demand, rank).slice(0, Math.max(gpusPerPod, tasks * gpusPerTask)),
    };
  }

  #freeGpus({ holds }: StepDemand, rank: number): number[] {
    const all = Array.from({ length: this.capacity.gpus }, (_, gpu) => gpu);
    return holds === "none" ? all : all.filter((gpu) => !this.#usedGpus.get(rank)?.has(gpu));
  }

  #roomIn(demand: StepDemand, rank: number): number {
    const { holds, cpusPerTask, overcommits, mostPerPod = Infinity, gpusPerPod = 0, gpusPerTask } = demand;
    const used = holds === "none" ? 0 : (this.#usedCpus.get(rank) ?? 0);
    const [cpus, gpus] = [this.capacity.cpus - used, this.#freeGpus(demand, rank).length];
    if ((holds === "whole" && used > 0) || cpus <= 0 || gpus < gpusPerPod) return 0;
    const byGpus = gpusPerTask ? gpus / gpusPerTask : Infinity;
    return Math.floor(Math.min(overcommits ? Infinity : cpus / cpusPerTask, byGpus, mostPerPod));
  }

  /** Prefers the first pods, and for a step that holds nothing the idle ones. If those are too small, it takes the roomiest. */
  #choose(demand: StepDemand, isUp: (rank: number) => boolean): Candidate[] | undefined {
    const [required, excluded] = [new Set(demand.rankOfTask ?? demand.required), new Set(demand.excluded)];
    const candidates = Array.from({ length: this.capacity.pods }, (_, rank) => ({
      rank,
      room: isUp(rank) && !excluded.has(rank) ? this.#roomIn(demand, rank) : 0,
      isIdle: !this.#usedCpus.get(rank),
    })).filter(({ room }) => room > 0);
    const needed = candidates.filter(({ rank }) => required.has(rank));
    const others = candidates.filter(({ rank }) => !required.has(rank));
    if (needed.length < required.size || candidates.length < demand.pods) return undefined;
    const preferences: ((a: Candidate, b: Candidate) => number)[] = [
      (a, b) => (demand.holds === "none" ? Number(b.isIdle) - Number(a.isIdle) : 0),
      (a, b) => Math.min(b.room, demand.tasks) - Math.min(a.room, demand.tasks),
    ];
    return preferences
      .map((prefer) => [...needed, ...others.toSorted(prefer)].slice(0, demand.pods))
      .find((pods) => pods.reduce((sum, { room }) => sum + room, 0) >= demand.tasks)
      ?.sort((a, b) => a.rank - b.rank);
  }
}
