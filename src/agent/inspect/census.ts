import { readText } from "../system/files.ts";
import { commandLineOf, ProcessTable } from "../system/process-table.ts";
import { ownPid } from "../system/processes.ts";
import type { Runner } from "../work/runner.ts";
import type { Tracked } from "../work/tracked.ts";

/** Finds the tasks that run in this pod, and the processes of each. */

export interface FoundTask {
  task?: number;
  job?: string;
  /** The first is the one that was started as the task. */
  pids: number[];
  /** It is unset for a task that a script's own launcher has started, of which the agent was never told. */
  tracked?: Tracked;
}

export function identityOf({ numbers, guest }: Tracked): Pick<FoundTask, "task" | "job"> {
  return guest ?? { task: numbers?.task };
}

export class Census {
  readonly #table = new ProcessTable();
  /** A search does not go below these processes, which are other tasks or what holds one. */
  readonly #borders: Set<number | undefined>;
  readonly #patterns: RegExp[];
  readonly #hasWatchedTasks: boolean;

  constructor(private readonly runner: Runner) {
    const { taskVariables, launcherVariables = taskVariables ? [taskVariables] : [] } = runner.rules;
    this.#patterns = launcherVariables.flatMap(([task, tasks]) =>
      [task, tasks].map((name) => new RegExp(`(?:^|\0)${name}=(\\d+)\0`)),
    );
    this.#borders = new Set([...runner.processes.values()].flatMap(({ pid, holder }) => [pid, holder]));
    this.#hasWatchedTasks = [...runner.processes.values()].some(({ guest }) => guest && !guest.job);
  }

  findTasks(): FoundTask[] {
    const { pod, processes } = this.runner;
    const found = [...processes.values()].flatMap((tracked) => this.#tasksOf(tracked));
    return pod.isStanding ? [...found, ...this.#tasksOfShells()] : found;
  }

  #tasksOf(tracked: Tracked): FoundTask[] {
    const { kind, pid, code } = tracked;
    const { pod, rules } = this.runner;
    const isLaunching = kind === "launcher" || kind === "daemon";
    if (isLaunching ? pod.settings.mode === "submit" : code !== undefined) return [];
    // A guest may be the broker of an instance within a job, whose own tasks are guests too.
    if (kind === "guest" && rules.spared?.test(commandLineOf(pid).slice(0, 3).join(" "))) return [];
    const { pids, launched } = this.#search(pid, this.#table.followersOf(pid));
    if (isLaunching) return launched;
    // A task that has launched others is a script to them.
    const identity = identityOf(tracked);
    const isScript = launched.length > 0 || (kind === "task" && this.#hasWatchedTasks);
    return [
      { ...identity, ...(isScript && { task: undefined }), pids, tracked },
      ...launched.map((each) => ({ ...each, job: identity.job })),
    ];
  }

  /** A launcher may be run in `muster shell`. The parent of such a shell is outside the container. */
  #tasksOfShells(): FoundTask[] {
    return this.#table
      .childrenOf(0)
      .filter((pid) => !this.#table.trees([pid]).includes(ownPid))
      .flatMap((pid) => this.#search(pid, []).launched);
  }

  /** Divides a process's descendants into its own, and the tasks that a launcher among them has started. */
  #search(root: number, followers: number[]): { pids: number[]; launched: FoundTask[] } {
    const table = this.#table;
    const orphans = followers.filter((pid) => table.entries.get(pid)!.parent === ownPid);
    const queue = new Set([root, ...orphans].filter((pid) => table.entries.has(pid)));
    const [pids, launched]: [number[], FoundTask[]] = [[], []];
    let own: string | undefined;
    for (const pid of queue) {
      if (pid !== root && this.#borders.has(pid)) continue;
      const numbers = pid === root ? [] : this.#numbersOf(pid);
      if (numbers.length > 0 && numbers.join() !== (own ??= this.#numbersOf(root).join())) {
        launched.push({ task: numbers[0], pids: table.trees([pid]) });
        continue;
      }
      pids.push(pid);
      for (const child of table.childrenOf(pid)) queue.add(child);
    }
    return { pids, launched };
  }

  /** The task's number and the number of tasks, as a launcher has given them to a process. */
  #numbersOf(pid: number): number[] {
    const environment = (this.#patterns.length > 0 && readText(`/proc/${pid}/environ`)) || "";
    return this.#patterns.flatMap((pattern) => pattern.exec(environment)?.[1] ?? []).map(Number);
  }
}
