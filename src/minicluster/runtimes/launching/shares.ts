import type { Work } from "../../../agent/hooks/steps.ts";
import { type Pod, PodFailure } from "../../../agent/pod.ts";
import { findBash, findProgram } from "../../../agent/system/processes.ts";
import type { TaskNumbers, Variables } from "../../../protocol/link.ts";

/** Divides the tasks, and each pod's CPUs, among the pods. Neighbouring tasks share a pod. */
export class Shares {
  readonly total: number;

  /** By default there are as many tasks as the spec asks for, or else one in each pod. */
  constructor(
    private readonly pod: Pod,
    total?: number,
  ) {
    this.total = total ?? (pod.settings.tasks || pod.settings.size);
  }

  /** The first pods take the tasks that are left over. */
  countOf(rank: number): number {
    const { size } = this.pod.settings;
    return Math.floor(this.total / size) + Number(rank < this.total % size);
  }

  tasksOf(rank: number): TaskNumbers[] {
    const { size } = this.pod.settings;
    const first = rank * Math.floor(this.total / size) + Math.min(rank, this.total % size);
    return Array.from({ length: this.countOf(rank) }, (_, localTask) => ({
      task: first + localTask,
      tasks: this.total,
      localTask,
    }));
  }

  /** OpenMP, and the libraries built on it, would start a thread for each CPU of the node, whatever the pod's limit. */
  threadsOf(rank: number): Variables {
    const { cores } = this.pod.settings;
    return cores ? { OMP_NUM_THREADS: String(Math.max(1, Math.floor(cores / this.countOf(rank)))) } : {};
  }
}

/** Only Flux, and a standing cluster, can run with no command. */
export function requireCommand({ args }: Work, { settings }: Pod): void {
  if (args.length === 0 && settings.mode !== "interactive")
    throw new PodFailure("HookFailed", "command is empty once it is expanded");
}

/** The first word of a launcher's command may also be a builtin of bash, or a function that a hook has exported. */
export function asScript(args: string[], { state, container, settings }: Pod): string[] {
  const [name = ""] = args;
  const isFunction = [`BASH_FUNC_${name}%%`, `BASH_FUNC_${name}()`].some((each) => each in state.environment);
  const mayBeBuiltin = !findProgram(name, state) && !container.exactArgs(settings.position);
  const bash = (isFunction || mayBeBuiltin) && findBash();
  return bash ? [bash, "-c", '"$@"', "muster", ...args] : args;
}
